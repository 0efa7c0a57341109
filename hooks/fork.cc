// Every way to make a process leads to EnterChild(). The host's constructors run only where atfork
// handlers do, since elsewhere libc's own locks may be stuck.

#include "hooks/fork.h"

#include <cstdarg>

#include "hooks/next.h"
#include "runtime/arch/detour.h"
#include "runtime/base/placement.h"
#include "runtime/lifecycle/exit.h"
#include "runtime/lifecycle/fork.h"
#include "runtime/signals/held_samples.h"
#include "runtime/signals/host_signals.h"
#include "runtime/signals/kernel_traits.h"

namespace profrt::hooks {
namespace {

constexpr uint64_t kClearSignalHandlers = uint64_t{1} << 32;  // CLONE_CLEAR_SIGHAND, of clone3.

template <typename Call>
[[gnu::noinline]] auto CallWithSamplesHeld(const Call& call) {
  const signals::HeldSamples held;
  return call();
}

template <typename Call>
auto Forking(const Call& call) {
  return signals::kernel_traits.signals_restart_forks ? CallWithSamplesHeld(call) : call();
}

template <typename Call>
auto WithConstructors(const Call& call) {
  EnsureSetUp();
  const uint32_t parent = ForkEpoch();
  const auto result = Forking(call);
  if (ForkEpoch() != parent) FinishFork();
  return result;
}

struct CloneStart {
  int (*entry)(void*);
  void* arg;
};

int RunClonedChild(void* value) {
  // On the parent's stack, of which the child has a copy.
  const CloneStart start = *static_cast<CloneStart*>(value);
  EnterChild();
  return start.entry(start.arg);
}

}  // namespace

bool PrepareClone(uint64_t flags) {
  EnsureSetUp();
  if ((flags & (CLONE_VM | CLONE_THREAD)) == CLONE_VM) {
    ExpectSharedMemoryChild((flags & CLONE_VFORK) != 0 ? Sharing::kUntilItExecs
                                                       : Sharing::kForGood);
  }
  // With thread-local storage of the host's own making, none of our variables can be reached.
  return (flags & (CLONE_VM | CLONE_SETTLS)) == 0;
}

void EnterClonedChild(uint64_t flags) {
  if ((flags & kClearSignalHandlers) != 0) signals::ReclaimOwnedSignals();
  EnterChild();
}

PROFRT_EXPORT PROFRT_FORK_PATH pid_t fork() noexcept { return WithConstructors(Next().fork); }

PROFRT_EXPORT int daemon(int keeps_directory, int keeps_streams) noexcept {
  const auto next = Next().daemon;
  // The parent ends inside the call.
  NoteExit();
  return WithConstructors([&] { return next(keeps_directory, keeps_streams); });
}

PROFRT_EXPORT int forkpty(int* master, char* name, const termios* modes,
                          const winsize* size) noexcept {
  const auto next = Next().forkpty;
  return WithConstructors([&] { return next(master, name, modes, size); });
}

PROFRT_EXPORT pid_t _Fork() noexcept {  // NOLINT(bugprone-reserved-identifier)
  const auto next = Next()._Fork;
  EnsureSetUp();
  const pid_t pid = Forking(next);
  if (pid == 0) EnterChild();
  return pid;
}

// The child returns on the parent's stack, and would wreck a frame of ours.
extern "C" Detour ProfrtDecideVfork(const Arguments&) {
  const auto next = Next().vfork;
  PrepareClone(CLONE_VM | CLONE_VFORK);
  return Detour::JumpTo(next);
}
PROFRT_DETOUR(vfork, ProfrtDecideVfork);

PROFRT_EXPORT int clone(int (*entry)(void*), void* stack, int flags, void* arg, ...) noexcept {
  const auto next = Next().clone;
  va_list rest;
  va_start(rest, arg);
  auto* const parent_tid = va_arg(rest, pid_t*);
  void* const tls = va_arg(rest, void*);
  auto* const child_tid = va_arg(rest, pid_t*);
  va_end(rest);
  CloneStart start = {entry, arg};
  if (entry == nullptr || !PrepareClone(static_cast<unsigned>(flags))) {
    return next(entry, stack, flags, arg, parent_tid, tls, child_tid);
  }
  return next(RunClonedChild, stack, flags, &start, parent_tid, tls, child_tid);
}

}  // namespace profrt::hooks
