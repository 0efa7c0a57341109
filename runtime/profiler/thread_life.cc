#include "runtime/profiler/thread_life.h"

#include <sys/resource.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <climits>
#include <new>
#include <utility>

#include "runtime/base/files.h"
#include "runtime/profiler/clocks.h"
#include "runtime/profiler/file_use.h"
#include "runtime/profiler/libc_threads.h"
#include "runtime/profiler/process_life.h"
#include "runtime/profiler/remainder.h"
#include "runtime/signals/host_signals.h"
#include "runtime/signals/stacks.h"
#include "runtime/unwind/module.h"

namespace profrt {
namespace {

// Setting a later key allocates.
constexpr pthread_key_t kKeysInThreadBlock = 32;

constinit pthread_key_t exit_key = 0;
constinit bool has_exit_key = false;

// The registry's generation while some thread adopts others, so that a child finds none at it.
constinit std::atomic<uint32_t> adopting_in = 0;

// The threads that left last. For a moment such a thread looks like one that no hook saw.
struct Departures {
  std::atomic<pid_t>& PlaceOf(pid_t tid) { return tids[tid % tids.size()]; }

  std::atomic<uint32_t> count;
  std::array<std::atomic<pid_t>, 128> tids;
};
constinit Departures departures = {};

Annex& AnnexOf(uint32_t slot) {
  return *reinterpret_cast<Annex*>(process.threads.AnnexAt(slot).data());
}

// glibc keeps a thread's id, and builds its clock from it. Only a clone behind its back outdates
// that.
pid_t TidFromLibc() {
  clockid_t clock = 0;
  pthread_getcpuclockid(pthread_self(), &clock);
  return ~(clock >> 3);
}

pid_t CurrentTid() {
  const int64_t tid = Syscall(SYS_gettid);
  return tid > 0 ? static_cast<pid_t>(tid) : TidFromLibc();
}

void List(Thread& thread, pid_t tid, bool is_adopted) {
  thread.tid = tid;
  thread.counted_in = 0;
  thread.samples_until_name = 0;
  thread.is_refused.store(false, std::memory_order_relaxed);
  thread.remainder.since_ns.store(0, std::memory_order_relaxed);
  ResetClocks(thread);
  TrackRemainder(thread, tid, std::exchange(thread.entry, nullptr) != nullptr);
  process.threads.Enter(thread.slot, tid, is_adopted);
  FollowSession(thread);
}

// Every thread's first constructor: gives it its real id and a timer, in a new thread or a child.
void RenewThread(void*) {
  Thread& thread = *current_thread;
  const bool is_fresh_child = process.threads.generation() > 1 && process.threads.size() == 0;
  if (is_fresh_child && thread.entry == nullptr) CountOneLibcThread();
  List(thread, thread.entry != nullptr ? TidFromLibc() : CurrentTid(), false);
}

Thread* NewRecord() {
  const std::optional<uint32_t> slot = process.threads.Reserve();
  if (!slot) {
    WithFile(
        [](const Session& session) { session.store.CountRefusal(format::kMemoryRefused, ENOMEM); });
    return nullptr;
  }
  Annex& annex = AnnexOf(*slot);
  Thread& thread = process.threads.RecordAt(*slot);
  // Other threads may still be looking at the record, so it is not rebuilt whole.
  thread.slot = *slot;
  thread.name = {};
  thread.stack = {};
  thread.entry = nullptr;
  new (&thread.labels) Labels(&annex.labels);
  static constexpr Constructor kRenew = {RenewThread, nullptr};
  new (&thread.constructors) Constructors(&annex.constructors, &kRenew);
  return &thread;
}

void Leave(Thread& thread) {
  departures.PlaceOf(thread.tid) = thread.tid;
  ++departures.count;
  process.threads.Leave(thread.slot);
  RetireClocks(thread);
  SettleRemainder(thread, thread.tid, Ending::kThreadExits);
  current_thread = nullptr;
  if (signals::ReleaseStack()) process.threads.Release(thread.slot);
}

// glibc calls key destructors in rounds. Waiting for the last lets the host's be sampled.
void OnThreadExit(void* value) {
  const auto round = reinterpret_cast<uintptr_t>(value);
  if (round < PTHREAD_DESTRUCTOR_ITERATIONS) {
    pthread_setspecific(exit_key, reinterpret_cast<void*>(round + 1));
    return;
  }
  EnsureCurrent();
  signals::FinishPendingReclaim();
  if (current_thread != nullptr) Leave(*current_thread);
}

void Bind(Thread& thread, AddressRange stack) {
  thread.stack = stack;
  signals::UseStack(AnnexOf(thread.slot).signal_stack, stack.begin, stack.end, process.is_hooked);
  current_thread = &thread;
  pthread_setspecific(exit_key, reinterpret_cast<void*>(1));
}

// The thread's control block is at the top of its stack, less than a page from the end.
AddressRange StackOfSize(size_t size) {
  const uintptr_t top = pthread_self();
  return size > kPageSize ? AddressRange{top + kPageSize - size, top} : AddressRange{};
}

// Empty unless the caller is on it.
AddressRange MainStack() {
  // The kernel keeps other mappings at least 128 MiB away. Arguments may take a quarter of the
  // limit.
  rlimit limit = {1 << 20, 0};
  Syscall(SYS_prlimit64, 0, RLIMIT_STACK, nullptr, &limit);
  const uintptr_t top = InitialStackPointer();
  const AddressRange stack = {top - std::min<uintptr_t>(limit.rlim_cur, 128 << 20) / 4 * 3,
                              top + sizeof(uintptr_t)};
  return stack.Contains(reinterpret_cast<uintptr_t>(__builtin_frame_address(0))) ? stack
                                                                                 : AddressRange{};
}

AddressRange CurrentStack() {
  if (const AddressRange stack = MainStack(); stack.end != 0) return stack;
  pthread_attr_t attributes;
  // pthread_getattr_np makes system calls of its own, and for the main thread opens a file.
  if (sandbox::IsActive() || CurrentTid() == process.pid ||
      pthread_getattr_np(pthread_self(), &attributes) != 0) {
    return {};
  }
  size_t size = 0;
  pthread_attr_getstacksize(&attributes, &size);
  pthread_attr_destroy(&attributes);
  return StackOfSize(size);
}

// Returns whether it could be sure of every thread that `is_fit`.
bool AdoptThose(absl::FunctionRef<bool(pid_t)> is_fit) {
  const uint32_t generation = process.threads.generation();
  if (adopting_in.exchange(generation) == generation) return false;
  bool is_sure = true;
  uint32_t cursor = 0;
  ForEachProcEntry("/proc/self/task", [&](pid_t tid) {
    if (!has_exit_key || process.threads.FindFrom(cursor, tid) != nullptr || !is_fit(tid)) return;
    // In this order, a thread that our hooks made is in one of the three.
    if (process.threads.expected() != 0) {
      is_sure = false;
    } else if (process.threads.Find(tid) == nullptr && departures.PlaceOf(tid) != tid) {
      if (Thread* const thread = NewRecord()) List(*thread, tid, true);
    }
  });
  adopting_in = 0;
  return is_sure;
}

}  // namespace

void PrepareThreadLife() {
  has_exit_key = pthread_key_create(&exit_key, OnThreadExit) == 0;
  PrepareLibcThreads();
}

bool ReserveExitKey(decltype(&pthread_key_create) create, decltype(&pthread_key_delete) remove) {
  if (!has_exit_key) return false;
  pthread_key_t key = 0;
  while (create(&key, OnThreadExit) == 0 && key < exit_key) {
  }
  for (pthread_key_t lower = 0; lower < key; ++lower) remove(lower);
  // That libc would free what ours had allocated.
  return key == exit_key && key < kKeysInThreadBlock;
}

Thread* PrepareNewThread(const pthread_attr_t* attributes) {
  Thread* const thread = has_exit_key ? NewRecord() : nullptr;
  if (thread == nullptr) return nullptr;
  process.threads.Expect();
  pthread_attr_t defaults;
  if (attributes == nullptr) pthread_attr_init(&defaults);
  pthread_attr_getstacksize(attributes != nullptr ? attributes : &defaults, &thread->stack_size);
  thread->filters = sandbox::ThreadFilters();
  if (const Thread* const creator = current_thread) {
    thread->name = creator->name;
    thread->labels.AddAll(creator->labels);
  }
  return thread;
}

void AbandonNewThread(Thread& thread) {
  process.threads.StopExpecting();
  process.threads.Release(thread.slot);
}

void EnterNewThread(Thread& thread) {
  sandbox::AdoptThreadFilters(thread.filters);
  Bind(thread, StackOfSize(thread.stack_size));
  Run(thread.constructors.all());
  process.threads.StopExpecting();
}

Thread* EnterCurrentThread() {
  if (current_thread != nullptr || !has_exit_key) return current_thread;
  const AddressRange stack = CurrentStack();
  // Nobody adopts while a thread is expected, so only a listing that is under way is waited for.
  process.threads.Expect();
  AwaitBriefly([] { return adopting_in != process.threads.generation(); });
  Thread* const adopted =
      process.threads.adopted() != 0 ? process.threads.Find(CurrentTid()) : nullptr;
  Thread* const thread = adopted != nullptr ? adopted : NewRecord();
  // Its first sample may bind an adopted one at any moment.
  if (thread != nullptr && std::atomic_ref(current_thread).exchange(thread) == nullptr)
    Bind(*thread, stack);
  if (thread != nullptr && adopted == nullptr) Run(thread->constructors.all());
  process.threads.StopExpecting();
  return thread;
}

void LeaveCurrentThread() {
  EnsureCurrent();
  // A thread made by a bare clone shares its creator's variables.
  if (current_thread != nullptr && current_thread->tid == CurrentTid()) Leave(*current_thread);
}

void AdoptRunningThreads() {
  ForgetEndedThreads();
  // Where the kernel will not tell threads apart, nothing later could find these.
  const auto is_fit = [](pid_t tid) { return IsLibcThread(tid).value_or(true); };
  AwaitBriefly([&] { return AdoptThose(is_fit); });
}

void AdoptUnseenThreads(Unstarted unstarted) {
  AdoptThose([unstarted](pid_t tid) {
    // It may start between two questions.
    return IsLibcThread(tid) == true || (unstarted == Unstarted::kAdopt &&
                                         (IsUnstartedLibcThread(tid) || IsLibcThread(tid) == true));
  });
}

Thread* BindAdoptedThread(uint32_t slot, const ucontext_t& context) {
  if (!process.threads.IsAdopted(slot) || process.threads.TidAt(slot) != CurrentTid())
    return nullptr;
  Thread& thread = process.threads.RecordAt(slot);
  if (exit_key >= kKeysInThreadBlock) return &thread;
  Bind(thread, thread.tid == process.pid ? MainStack() : AddressRange{});
  // Returning from the handler puts back the alternate stack that the context names.
  if (process.is_hooked) Syscall(SYS_sigaltstack, nullptr, &context.uc_stack);
  return &thread;
}

void ForgetEndedThreads() {
  process.threads.RemoveEnded(HasEnded, [](Thread& thread) {
    RetireClocks(thread);
    process.threads.Release(thread.slot);
  });
}

int CountDepartingThreads() {
  int count = 0;
  for (std::atomic<pid_t>& entry : departures.tids) {
    pid_t tid = entry;
    // The first thread lingers until the last has ended.
    if (tid == 0 || tid == process.pid) continue;
    if (HasEnded(tid)) {
      entry.compare_exchange_strong(tid, 0);
    } else {
      ++count;
    }
  }
  return count;
}

uint32_t DepartureCount() { return departures.count; }

void NoteRename(const char* name) {
  if (name == nullptr || current_thread == nullptr) {
    ++process.renames;
    return;
  }
  ThreadName copy = {};
  std::ranges::copy(BoundedText(name, copy.size() - 1), copy.begin());
  current_thread->name = copy;
}

}  // namespace profrt
