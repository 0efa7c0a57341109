#include "runtime/profiler/process_life.h"

#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

#include <array>
#include <cstdlib>
#include <mutex>
#include <utility>

#include "runtime/profiler/file_use.h"
#include "runtime/profiler/missed_threads.h"
#include "runtime/profiler/remainder.h"
#include "runtime/profiler/thread_life.h"
#include "runtime/signals/host_signals.h"
#include "runtime/unwind/libunwind_engine.h"
#include "runtime/unwind/module.h"

namespace profrt {
namespace {

constinit std::atomic<bool> before_initialization = false;
constinit std::atomic<bool> is_initializing = false;
constinit std::atomic<bool> unwiped = false;  // Stands in where the kernel will not wipe a page.

constinit std::array<Constructors::Storage, 3> storage = {};
constinit Constructors runtime_constructors(&storage[0]);
constinit Constructors process_constructors(&storage[1]);
constinit Constructors final_constructors(&storage[2]);
constinit ForkSafeLock registration_lock;

constinit thread_local bool defers_constructors = false;
constinit thread_local bool shares_for_good = false;
constinit thread_local bool has_shared_child_run = false;

pid_t CurrentPid() { return static_cast<pid_t>(Syscall(SYS_getpid)); }

Constructors* ListFor(Stage stage) {
  switch (stage) {
    case Stage::kRuntime:
      return &runtime_constructors;
    case Stage::kProcess:
      return &process_constructors;
    case Stage::kFinal:
      return &final_constructors;
    default:
      return current_thread != nullptr ? &current_thread->constructors : nullptr;
  }
}

void AfterLibcFork() {
  EnterChild();
  // With no hook on fork, this is the last that we see of it.
  if (!process.is_hooked) FinishFork();
}

// Runs before any second thread of ours exists, or under the loader's lock.
void Initialize() {
  process.pid = CurrentPid();
  process.is_hooked = HooksPrecedeLibc();
  auto* word = static_cast<std::atomic<bool>*>(MapPages(kPageSize, MAP_PRIVATE));
  if (word == nullptr || Syscall(SYS_madvise, word, kPageSize, MADV_WIPEONFORK) != 0)
    word = &unwiped;
  *word = true;
  is_state_current = word;
  if (!process.is_second_copy) PrepareThreadLife();
  EnterCurrentThread();
  pthread_atfork(nullptr, nullptr, AfterLibcFork);
}

void RebuildInChild() {
  Thread* const survivor = current_thread;
  process.threads.RestartAround(survivor != nullptr ? std::optional(survivor->slot) : std::nullopt);
  process.session_gate.ResetInChild();
  library_gate.ResetInChild();
  CheckLibunwindInChild();
  process.pid = CurrentPid();
  process.ledger.StartInChild(process.pid);
  process.counted_in.store(0, std::memory_order_relaxed);
  *is_state_current = true;
  if (survivor != nullptr) {
    Run(survivor->constructors.all().first(1));
  } else {
    EnterCurrentThread();
  }
  Run(runtime_constructors.all());
}

}  // namespace

constinit std::atomic<std::atomic<bool>*> is_state_current = &before_initialization;
constinit thread_local bool may_be_in_vfork = false;

void CatchUp() {
  if (is_state_current != &before_initialization) {
    RebuildInChild();
  } else if (!is_initializing.exchange(true)) {
    Initialize();
  }
}

void EnterChild() {
  if (is_state_current == &unwiped && CurrentPid() != process.pid) unwiped = false;
  // Writing at once costs the child one page fault, where reading first would cost two.
  if (is_state_current != &before_initialization && !is_state_current.load()->exchange(true)) {
    RebuildInChild();
  }
}

int AddConstructor(Stage stage, Constructor constructor) {
  if (constructor.run == nullptr) return EINVAL;
  EnsureCurrent();
  if (stage == Stage::kThread && EnterCurrentThread() == nullptr) return ENOMEM;
  const std::scoped_lock lock(registration_lock);
  return ListFor(stage)->Add(constructor);
}

void RunConstructors(Stage stage) {
  const Constructors* const list = ListFor(stage);
  // A thread's first is ours, and has run.
  const size_t skipped = stage == Stage::kThread ? 1 : 0;
  if (list == nullptr || list->all().size() == skipped) return;
  const int saved_errno = errno;
  // A constructor that forks must not be run again in that child, and so on without end.
  const bool was_deferring = std::exchange(defers_constructors, true);
  Run(list->all().subspan(skipped));
  defers_constructors = was_deferring;
  errno = saved_errno;
}

void FinishFork() {
  EnterChild();
  if (defers_constructors) return;
  // A loop would read its list from a page that the child has yet to fault in.
  RunConstructors(Stage::kProcess);
  RunConstructors(Stage::kThread);
  RunConstructors(Stage::kFinal);
}

pid_t ForkWithoutConstructors() {
  const bool was_deferring = std::exchange(defers_constructors, true);
  const pid_t pid = fork();
  defers_constructors = was_deferring;
  return pid;
}

void ExpectSharedMemoryChild(Sharing sharing) {
  has_shared_child_run = false;
  may_be_in_vfork = true;
  shares_for_good = shares_for_good || sharing == Sharing::kForGood;
}

bool IsInVforkSlow() {
  const bool is_child = CurrentPid() != process.pid;
  // Before the child has run, this may be a handler that came just ahead of the vfork.
  if (!is_child && has_shared_child_run) may_be_in_vfork = shares_for_good;
  has_shared_child_run = has_shared_child_run || is_child;
  return is_child;
}

void PrepareExec() {
  if (IsInVfork()) return;
  EnsureCurrent();
  SettleAllThreads(Ending::kSamplingStops);
  WithFile([](const Session& session) { process.ledger.SettleAtExec(session.store); });
  signals::RevealToExec();
}

void ResumeAfterFailedExec() {
  if (!IsInVfork()) signals::ConcealAfterFailedExec();
}

void NoteReaped(pid_t child, int64_t used_ns) {
  if (IsInVfork()) return;
  WithFile([&](const Session& session) {
    CountExitTime(session, child, process.ledger.NoteReaped(session.store, child, used_ns));
  });
}

void NoteExit(ExitCall call) {
  if (IsInVfork() || !process.is_profiling) return;
  EnsureCurrent();
  SettleAllThreads(Ending::kProcessExits);
  bool has_entry = false;
  WithFile([&](const Session& session) { has_entry = process.ledger.SettleAtExit(session.store); });
  if (!has_entry) return;
  WithFileOnOurStack([&](const Session& session) {
    CountMissedThreads(session);
    LeaveExitStack(session, call);
  });
}

}  // namespace profrt
