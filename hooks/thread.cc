// Threads enter the registry on their way to the host's entry function.

#include "hooks/thread.h"

#include <utility>

#include "hooks/next.h"
#include "runtime/libc/threads.h"
#include "runtime/lifecycle/fork.h"
#include "runtime/lifecycle/thread.h"
#include "runtime/sample/annotate.h"
#include "runtime/signals/held_samples.h"
#include "runtime/signals/host_signals.h"

namespace profrt::hooks {
namespace {

constinit thread_local bool is_creating_thread = false;
constinit thread_local bool leaves_threads_out = false;

// Ends in a tail call, so it leaves no frame.
template <typename Result>
Result RunThread(void* record) {
  Thread& thread = *static_cast<Thread*>(record);
  const auto entry = reinterpret_cast<Result (*)(void*)>(thread.entry);
  void* const arg = thread.arg;
  EnterNewThread(thread);
  return entry(arg);
}

// `create(entry, arg)` returns 0 on success.
template <typename Result, typename Create>
int CreateThread(const pthread_attr_t* attributes, Result (*entry)(void*), void* arg,
                 const Create& create) {
  EnsureSetUp();
  // A handler of fork may make one.
  signals::HeldSamples::Release();
  // glibc unblocks its reserved signals when a process makes its first thread.
  if (libc::IsSingleThreaded()) signals::blocks_reserved = false;
  Thread* const thread = leaves_threads_out ? nullptr : PrepareNewThread(attributes);
  if (thread == nullptr) return create(entry, arg);
  thread->entry = reinterpret_cast<void*>(entry);
  thread->arg = arg;
  const bool was_creating = std::exchange(is_creating_thread, true);
  const int error = create(RunThread<Result>, thread);
  is_creating_thread = was_creating;
  if (error != 0) AbandonNewThread(*thread);
  return error;
}

}  // namespace

int CreatePosixThread(decltype(&pthread_create) create, pthread_t* handle,
                      const pthread_attr_t* attributes, void* (*entry)(void*), void* arg) {
  return CreateThread(attributes, entry, arg, [&](auto start, void* value) {
    return create(handle, attributes, start, value);
  });
}

int CreateC11Thread(decltype(&thrd_create) create, thrd_t* handle, thrd_start_t entry, void* arg) {
  static_assert(thrd_success == 0);
  return CreateThread(nullptr, entry, arg,
                      [&](auto start, void* value) { return create(handle, start, value); });
}

int LeavingThreadsOut(absl::FunctionRef<int()> call) {
  const bool did = std::exchange(leaves_threads_out, true);
  const int result = call();
  leaves_threads_out = did;
  return result;
}

bool IsCreatingThread() { return is_creating_thread; }

void PrepareCancellation(decltype(&pthread_cancel) cancel) {
  const auto install = [cancel] { libc::CancelNobody(cancel); };
  if (!signals::IsOwned(signals::kReserved)) return install();
  if (!signals::HostHandles(signals::kReserved)) signals::LetLibcInstall(install);
}

// A libc's first cancellation installs its handler over ours on the reserved signal. It is taken
// back first, or it would keep that signal blocked while the thread cleans up.
int CancelThread(decltype(&pthread_cancel) cancel, decltype(&backtrace) trace, pthread_t handle) {
  // This loads the unwinder, which can take long, while samples are still being taken.
  void* unused = nullptr;
  trace(&unused, 0);
  PrepareCancellation(cancel);
  signals::ExpectReclaim();
  const int error = cancel(handle);
  signals::FinishPendingReclaim();
  return error;
}

PROFRT_EXPORT int pthread_create(pthread_t* handle, const pthread_attr_t* attributes,
                                 void* (*entry)(void*), void* arg) noexcept {
  return CreatePosixThread(Next().pthread_create, handle, attributes, entry, arg);
}

PROFRT_EXPORT int thrd_create(thrd_t* handle, thrd_start_t entry, void* arg) {
  return CreateC11Thread(Next().thrd_create, handle, entry, arg);
}

PROFRT_EXPORT int pthread_cancel(pthread_t handle) {
  return CancelThread(Next().pthread_cancel, backtrace, handle);
}

PROFRT_EXPORT int pthread_setname_np(pthread_t handle, const char* name) noexcept {
  const int error = Next().pthread_setname_np(handle, name);
  if (error == 0) NoteRename(pthread_equal(handle, pthread_self()) != 0 ? name : nullptr);
  return error;
}

}  // namespace profrt::hooks
