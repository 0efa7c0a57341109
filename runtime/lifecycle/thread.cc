#include "runtime/lifecycle/thread.h"

#include <sys/resource.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <climits>
#include <new>
#include <utility>

#include "runtime/base/files.h"
#include "runtime/base/placement.h"
#include "runtime/clock/vdso_clock.h"
#include "runtime/libc/modules.h"
#include "runtime/libc/threads.h"
#include "runtime/lifecycle/fork.h"
#include "runtime/session/file_use.h"
#include "runtime/signals/host_signals.h"
#include "runtime/signals/kernel_traits.h"
#include "runtime/signals/stacks.h"
#include "runtime/sources/sources.h"
#include "runtime/threads/fork_safe_lock.h"

namespace profrt {
namespace {

constinit pthread_key_t exit_key = 0;
constinit bool has_exit_key = false;

// Held while some thread adopts others.
constinit ForkSafeLock adoption_lock;

// The threads that left last. For a moment such a thread looks like one that no hook saw.
struct Departures {
  std::atomic<pid_t>& PlaceOf(pid_t tid) { return tids[tid % tids.size()]; }

  std::atomic<uint32_t> count;
  std::array<std::atomic<pid_t>, 128> tids;
};
PROFRT_LARGE constinit Departures departures = {};

PROFRT_FORK_PATH pid_t CurrentTid() {
  const int64_t tid = Syscall(SYS_gettid);
  return tid > 0 ? static_cast<pid_t>(tid) : libc::CachedTid();
}

PROFRT_FORK_PATH void RegisterAndArm(Thread& thread, pid_t tid, bool is_adopted) {
  thread.tid = tid;
  ResetSources(thread, std::exchange(thread.entry, nullptr) != nullptr);
  thread_registry.Enter(thread.slot, tid, is_adopted);
  ArmSources(thread);
}

// Every thread's first constructor: gives it its real id and a timer, in a new thread or a child.
PROFRT_FORK_PATH void RenewThread(void*) {
  Thread& thread = *current_thread;
  RegisterAndArm(thread, thread.entry != nullptr ? libc::CachedTid() : CurrentTid(), false);
}

Thread* NewRecord() {
  const std::optional<uint32_t> slot = thread_registry.Reserve();
  if (!slot) {
    WithFile(
        [](const Session& session) { session.store.CountRefusal(format::kMemoryRefused, ENOMEM); });
    return nullptr;
  }
  ThreadPages& pages = PagesOf(*slot);
  Thread& thread = thread_registry.RecordAt(*slot);
  // Other threads may still be looking at the record, so it is not rebuilt whole.
  thread.slot = *slot;
  thread.name = {};
  thread.stack = {};
  thread.entry = nullptr;
  thread.made_ns = 0;
  new (&thread.labels) Labels(&pages.labels);
  static constexpr Constructor kRenew = {RenewThread, nullptr};
  new (&thread.constructors) Constructors(&pages.constructors, {&kRenew, 1});
  return &thread;
}

void Leave(Thread& thread) {
  departures.PlaceOf(thread.tid) = thread.tid;
  ++departures.count;
  thread_registry.Leave(thread.slot);
  RetireSources(thread);
  SettleSources(thread, thread.tid, Ending::kThreadExits);
  current_thread = nullptr;
  if (signals::ReleaseStack()) thread_registry.Release(thread.slot);
}

// glibc calls key destructors in rounds. Waiting for the last lets the host's be sampled.
void OnThreadExit(void* value) {
  // musl 1.2.3 cancels a thread with its stack pointer wherever it was. This aligns it again.
  alignas(32) const volatile auto round = reinterpret_cast<uintptr_t>(value);
  if (round < PTHREAD_DESTRUCTOR_ITERATIONS) {
    pthread_setspecific(exit_key, reinterpret_cast<void*>(round + 1));
    return;
  }
  EnsureSetUp();
  signals::FinishPendingReclaim();
  if (current_thread != nullptr) Leave(*current_thread);
  // A tail call would undo that.
  static_cast<void>(uintptr_t{round});
}

void Bind(Thread& thread, AddressRange stack) {
  thread.stack = stack;
  thread.handle = pthread_self();
  signals::UseStack(PagesOf(thread.slot).signal_stack, stack.begin, stack.end, hooking.is_hooked);
  current_thread = &thread;
  pthread_setspecific(exit_key, reinterpret_cast<void*>(1));
}

// Empty unless the caller is on it.
AddressRange MainStack() {
  // The kernel keeps other mappings at least 128 MiB away. Arguments may take a quarter of the
  // limit.
  rlimit limit = {1 << 20, 0};
  Syscall(SYS_prlimit64, 0, RLIMIT_STACK, nullptr, &limit);
  const uintptr_t top = libc::InitialStackPointer();
  const AddressRange stack = {top - std::min<uintptr_t>(limit.rlim_cur, 128 << 20) / 4 * 3,
                              top + sizeof(uintptr_t)};
  return stack.Contains(reinterpret_cast<uintptr_t>(__builtin_frame_address(0))) ? stack
                                                                                 : AddressRange{};
}

AddressRange CurrentStack() {
  if (const AddressRange stack = MainStack(); stack.end != 0) return stack;
  pthread_attr_t attributes;
  // pthread_getattr_np makes system calls of its own, and for the main thread opens a file.
  if (sandbox::IsActive() || CurrentTid() == OwnPid() ||
      pthread_getattr_np(pthread_self(), &attributes) != 0) {
    return {};
  }
  size_t size = 0;
  pthread_attr_getstacksize(&attributes, &size);
  pthread_attr_destroy(&attributes);
  return libc::OwnStackOfSize(size);
}

// Returns whether it could be sure of every thread that `is_fit`.
bool AdoptThose(absl::FunctionRef<bool(pid_t)> is_fit) {
  if (!adoption_lock.try_lock()) return false;
  bool is_sure = true;
  uint32_t cursor = 0;
  ForEachProcEntry("/proc/self/task", [&](pid_t tid) {
    if (!has_exit_key || thread_registry.FindFrom(cursor, tid) != nullptr || !is_fit(tid)) return;
    // In this order, a thread that our hooks made is in one of the three.
    if (thread_registry.expected() != 0) {
      is_sure = false;
    } else if (thread_registry.Find(tid) == nullptr && !HasDeparted(tid)) {
      if (Thread* const thread = NewRecord()) RegisterAndArm(*thread, tid, true);
    }
  });
  adoption_lock.unlock();
  return is_sure;
}

}  // namespace

void PrepareThreadLife() {
  has_exit_key = pthread_key_create(&exit_key, OnThreadExit) == 0;
  libc::PrepareThreads();
}

bool ReserveExitKey(decltype(&pthread_key_create) create, decltype(&pthread_key_delete) remove) {
  if (!has_exit_key) return false;
  pthread_key_t key = 0;
  while (create(&key, OnThreadExit) == 0 && key < exit_key) {
  }
  for (pthread_key_t lower = 0; lower < key; ++lower) remove(lower);
  // That libc would free what ours had allocated.
  return key == exit_key && libc::IsKeyPreallocated(key);
}

void RunOnNextThreadsStack(absl::FunctionRef<void()> work) {
  const std::optional<uint32_t> slot = thread_registry.Reserve();
  if (!slot) return work();
  signals::RunOnStack(PagesOf(*slot).signal_stack, work);
  thread_registry.Release(*slot);
}

Thread* PrepareNewThread(const pthread_attr_t* attributes) {
  Thread* const thread = has_exit_key ? NewRecord() : nullptr;
  if (thread == nullptr) return nullptr;
  thread_registry.Expect();
  pthread_attr_t defaults;
  if (attributes == nullptr) pthread_attr_init(&defaults);
  pthread_attr_getstacksize(attributes != nullptr ? attributes : &defaults, &thread->stack_size);
  if (IsProfiling() && !signals::kernel_traits.counts_whole_ticks) thread->made_ns = MonotonicNs();
  thread->filters = sandbox::ThreadFilters();
  if (const Thread* const creator = current_thread) {
    thread->name = creator->name;
    thread->labels.AddAll(creator->labels);
  }
  return thread;
}

void AbandonNewThread(Thread& thread) {
  thread_registry.StopExpecting();
  thread_registry.Release(thread.slot);
}

void EnterNewThread(Thread& thread) {
  sandbox::AdoptThreadFilters(thread.filters);
  Bind(thread, libc::OwnStackOfSize(thread.stack_size));
  Run(thread.constructors.all());
  thread_registry.StopExpecting();
}

Thread* EnterCurrentThread() {
  if (current_thread != nullptr || !has_exit_key) return current_thread;
  const AddressRange stack = CurrentStack();
  // Nobody adopts while a thread is expected, so only a listing that is under way is waited for.
  thread_registry.Expect();
  AwaitBriefly([] { return !adoption_lock.is_held(); });
  Thread* const adopted =
      thread_registry.adopted() != 0 ? thread_registry.Find(CurrentTid()) : nullptr;
  Thread* const thread = adopted != nullptr ? adopted : NewRecord();
  // Its first sample may bind an adopted one at any moment.
  if (thread != nullptr && std::atomic_ref(current_thread).exchange(thread) == nullptr)
    Bind(*thread, stack);
  if (thread != nullptr && adopted == nullptr) Run(thread->constructors.all());
  thread_registry.StopExpecting();
  return thread;
}

void LeaveCurrentThread() {
  EnsureSetUp();
  // A thread made by a bare clone shares its creator's variables.
  if (current_thread != nullptr && current_thread->tid == CurrentTid()) Leave(*current_thread);
}

void AdoptRunningThreads() {
  ForgetEndedThreads();
  AwaitBriefly([] {
    // One that the host has only just made may be the only one that ever works, so it is waited
    // for.
    bool is_any_unstarted = false;
    const auto is_fit = [&](pid_t tid) {
      is_any_unstarted = is_any_unstarted || libc::IsUnstartedThread(tid);
      // Where the kernel will not tell threads apart, nothing later could find these.
      return libc::IsStartedThread(tid).value_or(true);
    };
    return AdoptThose(is_fit) && !is_any_unstarted;
  });
}

void AdoptUnseenThreads(Unstarted unstarted) {
  AdoptThose([unstarted](pid_t tid) {
    // It may start between two questions.
    return libc::IsStartedThread(tid) == true ||
           (unstarted == Unstarted::kAdopt &&
            (libc::IsUnstartedThread(tid) || libc::IsStartedThread(tid) == true));
  });
}

Thread* BindAdoptedThread(uint32_t slot, const ucontext_t& context) {
  if (!thread_registry.IsAdopted(slot) || thread_registry.TidAt(slot) != CurrentTid())
    return nullptr;
  Thread& thread = thread_registry.RecordAt(slot);
  if (!libc::IsKeyPreallocated(exit_key)) return &thread;
  Bind(thread, thread.tid == OwnPid() ? MainStack() : AddressRange{});
  // Returning from the handler puts back the alternate stack that the context names.
  if (hooking.is_hooked) Syscall(SYS_sigaltstack, nullptr, &context.uc_stack);
  return &thread;
}

void ForgetEndedThreads() {
  thread_registry.RemoveEnded(HasEnded, [](Thread& thread) {
    RetireSources(thread);
    thread_registry.Release(thread.slot);
  });
}

bool HasDeparted(pid_t tid) { return departures.PlaceOf(tid) == tid; }

int CountDepartingThreads() {
  int count = 0;
  for (std::atomic<pid_t>& entry : departures.tids) {
    pid_t tid = entry;
    // The first thread lingers until the last has ended.
    if (tid == 0 || tid == OwnPid()) continue;
    if (HasEnded(tid)) {
      entry.compare_exchange_strong(tid, 0);
    } else {
      ++count;
    }
  }
  return count;
}

uint32_t DepartureCount() { return departures.count; }

}  // namespace profrt
