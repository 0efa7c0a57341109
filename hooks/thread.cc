// Threads enter the registry on their way to the host's entry function.

#include <execinfo.h>
#include <sys/single_threaded.h>

#include <array>

#include "hooks/next.h"
#include "runtime/profiler/process_life.h"
#include "runtime/profiler/thread_life.h"
#include "runtime/signals/host_signals.h"

namespace profrt::hooks {
namespace {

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
  EnsureCurrent();
  // glibc unblocks its reserved signals when a process makes its first thread.
  if (__libc_single_threaded != 0) signals::blocks_reserved = false;
  Thread* const thread = PrepareNewThread(attributes);
  if (thread == nullptr) return create(entry, arg);
  thread->entry = reinterpret_cast<void*>(entry);
  thread->arg = arg;
  const int error = create(RunThread<Result>, thread);
  if (error != 0) AbandonNewThread(*thread);
  return error;
}

// Has glibc set cancellation up, and no more. Whatever the layout of its thread descriptor, one
// with every bit set is alive and already cancelled.
void CancelNobody() {
  alignas(64) static constinit std::array<uint64_t, 512> descriptor = {};
  descriptor.fill(~uint64_t{0});
  Next().pthread_cancel(reinterpret_cast<pthread_t>(descriptor.data()));
}

}  // namespace

PROFRT_EXPORT int pthread_create(pthread_t* handle, const pthread_attr_t* attributes,
                                 void* (*entry)(void*), void* arg) noexcept {
  const auto next = Next().pthread_create;
  return CreateThread(attributes, entry, arg, [&](auto start, void* value) {
    return next(handle, attributes, start, value);
  });
}

PROFRT_EXPORT int thrd_create(thrd_t* handle, thrd_start_t entry, void* arg) {
  static_assert(thrd_success == 0);
  const auto next = Next().thrd_create;
  return CreateThread(nullptr, entry, arg,
                      [&](auto start, void* value) { return next(handle, start, value); });
}

// The first cancellation installs glibc's handler over ours on the reserved signal. It is taken
// back first, or it would keep that signal blocked while the thread cleans up.
PROFRT_EXPORT int pthread_cancel(pthread_t handle) {
  // This loads the unwinder, which can take long, while samples are still being taken.
  void* unused = nullptr;
  backtrace(&unused, 0);
  signals::LetLibcInstall(CancelNobody);
  signals::ExpectReclaim();
  const int error = Next().pthread_cancel(handle);
  signals::FinishPendingReclaim();
  return error;
}

PROFRT_EXPORT int pthread_setname_np(pthread_t handle, const char* name) noexcept {
  const int error = Next().pthread_setname_np(handle, name);
  if (error == 0) NoteRename(pthread_equal(handle, pthread_self()) != 0 ? name : nullptr);
  return error;
}

}  // namespace profrt::hooks
