#include "runtime/zygote/zygote.h"

#include <linux/futex.h>
#include <pthread.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include <atomic>
#include <cerrno>
#include <climits>
#include <csignal>
#include <cstdlib>
#include <new>

#include "runtime/libc/functions.h"
#include "runtime/lifecycle/fork.h"
#include "runtime/lifecycle/thread.h"
#include "runtime/signals/host_signals.h"
#include "runtime/zygote/child_report.h"

namespace profrt::zygote {
namespace {

// What a thread's record cannot be trusted to hold in a child, where its slot is reused.
struct Snapshot {
  Labels labels{&label_storage};
  Constructors constructors{&constructor_storage};  // The host's.
  Labels::Storage label_storage;
  Constructors::Storage constructor_storage;
};

// Small, as it lies on the heap between blocks that a child's pthread_create writes to. Spreading
// those out would cost the child a page for each thread.
struct Managed {
  Constructor entry;
  Managed* next = nullptr;
  // As of its last hold.
  ThreadName name = {};
  sigset_t mask = {};
  const Thread* record = nullptr;
  const Snapshot* snapshot = nullptr;
};

// What a spawned child takes over.
struct ThreadList {
  Managed* threads = nullptr;  // Oldest first.
  size_t count = 0;
  Snapshot* snapshots = nullptr;
};

enum class Phase { kRunning, kFreezing, kFrozen, kReviving };

// All but `phase` is guarded by `mutex`.
struct Zygote {
  pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
  pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
  std::atomic<Phase> phase = Phase::kRunning;
  ThreadList managed;
  size_t waiting = 0;  // At a checkpoint.
  uint64_t releases = 0;
};
constinit Zygote zygote;
constinit ChildReport report;
constinit pthread_once_t once = PTHREAD_ONCE_INIT;
constinit int set_up_error = 0;
constinit pthread_key_t managed_key = 0;

// How the threads of a new child keep step.
struct Revival {
  std::atomic<bool> sets_own_masks = false;
  pthread_mutex_t constructing = PTHREAD_MUTEX_INITIALIZER;
  ThreadName inherited_name = {};
  std::atomic<size_t> unready = 0;  // Threads yet to run their constructors, and the spawner.
  std::atomic<uint32_t> may_run = 0;
  std::atomic<size_t> running = 0;
};
constinit Revival revival;

// Holds the zygote's mutex. Cancellation waits, as nothing here could be undone half way.
class Guard {
 public:
  Guard() {
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state_);
    pthread_mutex_lock(&zygote.mutex);
  }
  Guard(const Guard&) = delete;
  Guard& operator=(const Guard&) = delete;
  ~Guard() {
    // A child has a new mutex.
    if (fork_epoch_ == ForkEpoch()) pthread_mutex_unlock(&zygote.mutex);
    pthread_setcancelstate(cancel_state_, nullptr);
  }

 private:
  int cancel_state_ = 0;
  uint32_t fork_epoch_ = ForkEpoch();
};

Managed* Self() { return static_cast<Managed*>(pthread_getspecific(managed_key)); }

// The place in the list that points at `thread`; for null, the end.
Managed*& LinkTo(const Managed* thread) {
  Managed** link = &zygote.managed.threads;
  while (*link != thread) link = &(*link)->next;
  return *link;
}

void OnManagedThreadExit(void* value) {
  auto* const thread = static_cast<Managed*>(value);
  const Guard guard;
  LinkTo(thread) = thread->next;
  --zygote.managed.count;
  std::free(thread);
  pthread_cond_broadcast(&zygote.changed);
}

// A child has no managed threads unless Spawn() brings them back. Their records cannot be freed
// here.
void ForgetThreads(void*) {
  new (&zygote) Zygote();
  if (Self() != nullptr) pthread_setspecific(managed_key, nullptr);
}

int SetUp() {
  EnsureSetUp();
  pthread_once(&once, [] {
    set_up_error = pthread_key_create(&managed_key, OnManagedThreadExit);
    if (set_up_error == 0) set_up_error = AddConstructor(Stage::kRuntime, {ForgetThreads, nullptr});
  });
  return set_up_error;
}

// `mask` is null to inherit the caller's.
int Create(void* (*body)(void*), Managed& thread, const sigset_t* mask) {
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
  int error = mask != nullptr ? pthread_attr_setsigmask_np(&attributes, mask) : 0;
  pthread_t handle;
  if (error == 0) {
    error = pthread_create(&handle, &attributes, body, &thread);
  } else if (error == ENOSYS) {
    // It starts with no fewer signals blocked than it should have, and then sets its own mask.
    sigset_t own;
    pthread_sigmask(SIG_BLOCK, mask, &own);
    revival.sets_own_masks = true;
    error = pthread_create(&handle, &attributes, body, &thread);
    pthread_sigmask(SIG_SETMASK, &own, nullptr);
  }
  pthread_attr_destroy(&attributes);
  return error;
}

void* RunFirstTime(void* value) {
  const Managed& self = *static_cast<Managed*>(value);
  pthread_setspecific(managed_key, &self);
  EnterCurrentThread();
  self.entry.run(self.entry.arg);
  return nullptr;
}

// With all threads held. Returns 0 or ENOMEM.
int TakeSnapshots(ThreadList& list) {
  std::free(list.snapshots);
  list.snapshots = static_cast<Snapshot*>(std::malloc(list.count * sizeof(Snapshot)));
  if (list.snapshots == nullptr && list.count != 0) return ENOMEM;
  Snapshot* place = list.snapshots;
  for (Managed* thread = list.threads; thread != nullptr; thread = thread->next) {
    auto* const snapshot = new (place++) Snapshot;
    thread->snapshot = snapshot;
    if (thread->record == nullptr) continue;
    snapshot->labels.AddAll(thread->record->labels);
    // The first is the profiler's, which every new thread has.
    for (const Constructor& constructor : thread->record->constructors.all().subspan(1)) {
      snapshot->constructors.Add(constructor);
    }
  }
  return 0;
}

void Restore(const Managed& self) {
  if (self.name != revival.inherited_name) Syscall(SYS_prctl, PR_SET_NAME, self.name.data());
  Thread* const thread = EnterCurrentThread();
  if (thread == nullptr) return;
  thread->name = self.name;
  thread->labels.Clear();
  thread->labels.AddAll(self.snapshot->labels);
  for (const Constructor& constructor : self.snapshot->constructors.all()) {
    thread->constructors.Add(constructor);
  }
}

// The last to be ready lets all go on.
void ReportReady() {
  if (--revival.unready != 0) return;
  zygote.phase = Phase::kRunning;
  revival.may_run = 1;
  Syscall(SYS_futex, &revival.may_run, FUTEX_WAKE_PRIVATE, INT_MAX);
}

void AwaitRelease() {
  while (revival.may_run == 0) Syscall(SYS_futex, &revival.may_run, FUTEX_WAIT_PRIVATE, 0, nullptr);
}

void* RunAgain(void* value) {
  const Managed& self = *static_cast<Managed*>(value);
  pthread_setspecific(managed_key, &self);
  if (revival.sets_own_masks) pthread_sigmask(SIG_SETMASK, &self.mask, nullptr);
  Restore(self);
  if (!self.snapshot->constructors.all().empty()) {
    pthread_mutex_lock(&revival.constructing);
    RunConstructors(Stage::kThread);
    pthread_mutex_unlock(&revival.constructing);
    ReportReady();
  }
  AwaitRelease();
  ++revival.running;
  self.entry.run(self.entry.arg);
  return nullptr;
}

// Returns 0 once all are created. None runs host code before that.
int RecreateThreads(const ThreadList& list) {
  new (&revival) Revival();
  revival.unready = 1;
  Syscall(SYS_prctl, PR_GET_NAME, revival.inherited_name.data());
  sigset_t own_mask;
  pthread_sigmask(SIG_BLOCK, nullptr, &own_mask);
  pthread_mutex_lock(&revival.constructing);
  for (Managed* thread = list.threads; thread != nullptr; thread = thread->next) {
    // One with no constructors is not waited for, so if it starts late it need not sleep.
    if (!thread->snapshot->constructors.all().empty()) ++revival.unready;
    const sigset_t& mask = thread->mask;
    const bool is_same = libc::MaskOf(mask) == libc::MaskOf(own_mask);
    if (const int error = Create(RunAgain, *thread, is_same ? nullptr : &mask); error != 0)
      return error;
  }
  pthread_mutex_unlock(&revival.constructing);
  return 0;
}

int64_t CpuOfOtherThreads() {
  int64_t total = 0;
  thread_registry.ForEach([&](const Thread& thread, pid_t tid) {
    if (&thread != current_thread) total += ReadClock(ThreadCpuClock(tid));
  });
  return total;
}

// Polls, since being woken by the last thread would preempt it on its very way in.
void AwaitEntries(size_t count) {
  while (!AwaitBriefly([count] { return revival.running == count; })) {
  }
  // A thread can only say that it is about to make the call, and in a fresh child the first lines
  // of its function then take page faults. So go on when all rest, or have had time enough.
  constexpr int64_t kHeadStartNs = 200'000;
  const int64_t deadline = ReadClock(CLOCK_MONOTONIC) + kHeadStartNs;
  for (int64_t used = CpuOfOtherThreads(); used != CpuOfOtherThreads();
       used = CpuOfOtherThreads()) {
    if (const int64_t now = ReadClock(CLOCK_MONOTONIC); now < 0 || now >= deadline) return;
    Syscall(SYS_sched_yield);
  }
}

void BuildChild(const ThreadList& list) {
  zygote.managed = list;
  zygote.phase = Phase::kReviving;
  RunConstructors(Stage::kProcess);
  RunConstructors(Stage::kThread);
  const int error = RecreateThreads(list);
  if (list.count != 0) report.Give(error);
  if (error != 0) _exit(EXIT_FAILURE);
  ReportReady();
  AwaitRelease();
  if (list.count != 0) AwaitEntries(list.count);
  RunConstructors(Stage::kFinal);
}

void Release() {
  zygote.phase = Phase::kRunning;
  zygote.waiting = 0;
  ++zygote.releases;
  pthread_cond_broadcast(&zygote.changed);
}

}  // namespace

int StartThread(void (*run)(void* arg), void* arg) {
  if (run == nullptr) return EINVAL;
  if (const int error = SetUp(); error != 0) return error;
  const Guard guard;
  if (zygote.phase == Phase::kFrozen || zygote.phase == Phase::kReviving) return EBUSY;
  void* const memory = std::malloc(sizeof(Managed));
  if (memory == nullptr) return ENOMEM;
  auto* const thread = new (memory) Managed{.entry = {run, arg}};
  if (const int error = Create(RunFirstTime, *thread, nullptr); error != 0) {
    std::free(thread);
    return error;
  }
  LinkTo(nullptr) = thread;
  ++zygote.managed.count;
  return 0;
}

void Checkpoint() {
  if (zygote.phase.load(std::memory_order_acquire) != Phase::kFreezing || Self() == nullptr) return;
  EnsureSetUp();
  const Guard guard;
  if (zygote.phase != Phase::kFreezing) return;
  Managed& self = *Self();
  self.record = current_thread;
  if (self.record != nullptr) self.name = self.record->name;
  Syscall(SYS_prctl, PR_GET_NAME, self.name.data());
  pthread_sigmask(SIG_BLOCK, nullptr, &self.mask);
  if (++zygote.waiting == zygote.managed.count) pthread_cond_broadcast(&zygote.changed);
  for (const uint64_t releases = zygote.releases; releases == zygote.releases;) {
    pthread_cond_wait(&zygote.changed, &zygote.mutex);
  }
}

int Freeze(int timeout_ms) {
  if (const int error = SetUp(); error != 0) return error;
  if (Self() != nullptr) return EDEADLK;
  timespec deadline = {};
  clock_gettime(CLOCK_MONOTONIC, &deadline);
  deadline = ToTimespec(ToNanos(deadline) + int64_t{timeout_ms} * 1'000'000);
  const Guard guard;
  if (zygote.phase != Phase::kRunning) return zygote.phase == Phase::kReviving ? EBUSY : EALREADY;
  zygote.phase = Phase::kFreezing;
  int error = 0;
  while (zygote.waiting != zygote.managed.count && error == 0) {
    error = timeout_ms < 0 ? pthread_cond_wait(&zygote.changed, &zygote.mutex)
                           : pthread_cond_clockwait(&zygote.changed, &zygote.mutex, CLOCK_MONOTONIC,
                                                    &deadline);
  }
  if (zygote.waiting == zygote.managed.count) error = TakeSnapshots(zygote.managed);
  if (error != 0) {
    Release();
    return error;
  }
  zygote.phase = Phase::kFrozen;
  return 0;
}

int Thaw() {
  EnsureSetUp();
  const Guard guard;
  if (zygote.phase != Phase::kFrozen) return EINVAL;
  Release();
  return 0;
}

int Spawn(pid_t* pid) {
  if (pid == nullptr) return EINVAL;
  EnsureSetUp();
  const Guard guard;
  if (zygote.phase != Phase::kFrozen) return EINVAL;
  const ThreadList list = zygote.managed;
  if (const int error = list.count != 0 ? report.Open() : 0; error != 0) return error;
  const pid_t child = ForkWithoutConstructors();
  if (child < 0) return errno;
  if (child == 0) {
    BuildChild(list);
  } else if (const int error = list.count != 0 ? report.Await(child) : 0; error != 0) {
    while (waitpid(child, nullptr, 0) < 0 && errno == EINTR) {
    }
    return error;
  }
  *pid = child;
  return 0;
}

}  // namespace profrt::zygote
