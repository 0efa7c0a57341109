#include "runtime/lifecycle/fork.h"

#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

#include <array>
#include <cstdlib>
#include <mutex>
#include <utility>

#include "runtime/base/placement.h"
#include "runtime/libc/modules.h"
#include "runtime/libc/threads.h"
#include "runtime/lifecycle/thread.h"
#include "runtime/sample/sampler.h"
#include "runtime/session/hooking.h"
#include "runtime/session/session.h"
#include "runtime/signals/host_signals.h"
#include "runtime/threads/fork_safe_lock.h"
#include "runtime/unwind/libunwind_engine.h"
#include "runtime/unwind/module.h"

namespace profrt {
namespace {

constinit std::atomic<bool> before_initialization = false;
constinit std::atomic<bool> is_initializing = false;
constinit std::atomic<bool> unwiped = false;  // Stands in where the kernel will not wipe a page.

PROFRT_LARGE constinit std::array<Constructors::Storage, 3> storage = {};
constinit Constructors process_constructors(&storage[1]);
constinit Constructors final_constructors(&storage[2]);
constinit ForkSafeLock registration_lock;

constinit thread_local bool defers_constructors = false;
constinit thread_local bool shares_for_good = false;
constinit thread_local bool has_shared_child_run = false;

PROFRT_FORK_PATH void AfterLibcFork() {
  EnterChild();
  // With no hook on fork, this is the last that we see of it.
  if (!hooking.is_hooked) FinishFork();
}

// ---- What a fork resets ----

PROFRT_FORK_PATH void ForgetOtherThreads(void*) {
  const Thread* const survivor = current_thread;
  thread_registry.RestartAround(survivor != nullptr ? std::optional(survivor->slot) : std::nullopt);
  libc::CountOneThread();
}

PROFRT_FORK_PATH void ForgetWhatTheyHeld(void*) {
  SessionHolder::ResetInChild();
  library_gate.ResetInChild();
  CheckLibunwindInChild();
}

PROFRT_FORK_PATH void TakeNewIdentity(void*) {
  ReadOwnPid();
  cpu_reporter.StartInChild(OwnPid());
  *is_set_up = true;
}

PROFRT_FORK_PATH void RenewSurvivor(void*) {
  if (current_thread != nullptr) return Run(current_thread->constructors.all().first(1));
  EnterCurrentThread();
}

// In order. State that is stamped with ForkEpoch() needs no entry, and costs the child no page.
constexpr std::array<Constructor, 6> kChildResets = {{
    {ForgetOtherThreads, nullptr},
    {ForgetWhatTheyHeld, nullptr},
    {ResetSamplesInChild, nullptr},
    {TakeNewIdentity, nullptr},
    {signals::EndPausesInChild, nullptr},
    {RenewSurvivor, nullptr},
}};
constinit Constructors runtime_constructors(&storage[0], kChildResets);

PROFRT_FORK_PATH Constructors* ListFor(Stage stage) {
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

// Runs before any second thread of ours exists, or under the loader's lock.
void SetUpProcess() {
  ReadOwnPid();
  hooking.is_hooked = libc::HooksPrecedeLibc();
  auto* word = static_cast<std::atomic<bool>*>(MapPages(PageSize(), MAP_PRIVATE));
  if (word == nullptr || Syscall(SYS_madvise, word, PageSize(), MADV_WIPEONFORK) != 0)
    word = &unwiped;
  *word = true;
  is_set_up = word;
  if (!hooking.is_second_copy) PrepareThreadLife();
  EnterCurrentThread();
  pthread_atfork(nullptr, nullptr, AfterLibcFork);
}

}  // namespace

constinit std::atomic<std::atomic<bool>*> is_set_up = &before_initialization;
constinit thread_local bool may_be_in_vfork = false;

void SetUpProcessOrChild() {
  if (is_set_up != &before_initialization) {
    Run(runtime_constructors.all());
  } else if (!is_initializing.exchange(true)) {
    SetUpProcess();
  }
}

PROFRT_FORK_PATH void EnterChild() {
  if (is_set_up == &unwiped && CurrentPid() != OwnPid()) unwiped = false;
  // Writing at once costs the child one page fault, where reading first would cost two.
  if (is_set_up != &before_initialization && !is_set_up.load()->exchange(true)) {
    Run(runtime_constructors.all());
  }
}

int AddConstructor(Stage stage, Constructor constructor) {
  if (constructor.run == nullptr) return EINVAL;
  EnsureSetUp();
  if (stage == Stage::kThread) EnterCurrentThread();
  Constructors* const list = ListFor(stage);
  if (list == nullptr) return ENOMEM;
  const std::scoped_lock lock(registration_lock);
  return list->Add(constructor);
}

PROFRT_FORK_PATH void RunConstructors(Stage stage) {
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

PROFRT_FORK_PATH void FinishFork() {
  EnterChild();
  if (defers_constructors) return;
  // A loop would read its list from a page that the child has yet to fault in.
  RunConstructors(Stage::kProcess);
  RunConstructors(Stage::kThread);
  RunConstructors(Stage::kFinal);
}

PROFRT_FORK_PATH pid_t ForkWithoutConstructors() {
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
  // A sandbox may refuse getpid, which must not make the parent pass for its child.
  const pid_t pid = CurrentPid();
  const bool is_child = pid < 0 && current_thread != nullptr
                            ? Syscall(SYS_gettid) != current_thread->tid
                            : pid != OwnPid();
  // Before the child has run, this may be a handler that came just ahead of the vfork.
  if (!is_child && has_shared_child_run) may_be_in_vfork = shares_for_good;
  has_shared_child_run = has_shared_child_run || is_child;
  return is_child;
}

}  // namespace profrt
