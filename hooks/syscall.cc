// syscall() and prctl(), through which a host can do most of what the other hooks watch for.

#include <linux/sched.h>
#include <linux/seccomp.h>

#include "hooks/access.h"
#include "hooks/exec.h"
#include "hooks/fork.h"
#include "hooks/limits.h"
#include "hooks/next.h"
#include "hooks/raw_waits.h"
#include "hooks/readable.h"
#include "hooks/signal.h"
#include "runtime/arch/detour.h"
#include "runtime/lifecycle/exit.h"
#include "runtime/lifecycle/thread.h"
#include "runtime/restrictions/confinement.h"
#include "runtime/sample/annotate.h"
#include "runtime/signals/reserved_queue.h"

namespace profrt::hooks {
namespace {

using signals::Bit;
using signals::kReserved;

int64_t Forward(int64_t number, const SyscallArgs& args) {
  return Next().syscall(number, args[0], args[1], args[2], args[3], args[4], args[5]);
}

int64_t ForwardPrctl(int64_t, const SyscallArgs& args) {
  return Next().prctl(static_cast<int>(args[0]), args[1], args[2], args[3], args[4]);
}
using Forwarder = decltype(&Forward);

int64_t SetMask(SyscallArgs args) {
  const auto how = static_cast<int>(args[0]);
  const bool is_in_vfork = IsInVfork();
  if (is_in_vfork) signals::RevealMaskInVfork();
  if (is_in_vfork || how < SIG_BLOCK || how > SIG_SETMASK || args[3] != sizeof(uint64_t) ||
      IsBad<uint64_t>(args[1])) {
    return Forward(SYS_rt_sigprocmask, args);
  }
  const uint64_t wanted = args[1] != 0 ? *reinterpret_cast<uint64_t*>(args[1]) : 0;
  const uint64_t real = how == SIG_UNBLOCK ? wanted : wanted & ~Bit(kReserved);
  if (how != SIG_UNBLOCK) UseSignals(wanted);
  if (args[1] != 0) args[1] = SyscallArg(&real);
  const int64_t result = Forward(SYS_rt_sigprocmask, args);
  if (result == 0) {
    signals::NoteMaskChange(how, args[1] != 0 ? &wanted : nullptr,
                            reinterpret_cast<uint64_t*>(args[2]));
  }
  return result;
}

int64_t SetAction(const SyscallArgs& args) {
  using signals::Action;
  if (args[3] != sizeof(uint64_t) || IsBad<Action>(args[1]) || IsBad<Action>(args[2])) {
    return Forward(SYS_rt_sigaction, args);
  }
  const Action wanted = args[1] != 0 ? *reinterpret_cast<Action*>(args[1]) : Action{};
  const auto install = [&](const Action* real, Action* old) {
    return Forward(SYS_rt_sigaction, {args[0], SyscallArg(real), SyscallArg(old), args[3]}) == 0
               ? 0
               : errno;
  };
  return Outcome(ChangeAction(static_cast<int>(args[0]), args[1] != 0 ? &wanted : nullptr,
                              reinterpret_cast<Action*>(args[2]), install));
}

int64_t SetStack(const SyscallArgs& args) {
  if (IsBad<stack_t>(args[0]) || IsBad<stack_t>(args[1])) return Outcome(EFAULT);
  return Outcome(
      ChangeStack(reinterpret_cast<stack_t*>(args[0]), reinterpret_cast<stack_t*>(args[1])));
}

// For a call whose argument at `position` points at signals to block or to wait for.
int64_t WithSignalSet(int64_t number, SyscallArgs args, size_t position) {
  sigset_t copy;
  args[position] = SyscallArg(WithoutOurs(reinterpret_cast<sigset_t*>(args[position]), copy));
  const std::optional<int64_t> result = MakeRawWait(number, args);
  return result ? *result : Forward(number, args);
}

int64_t ReadPending(const SyscallArgs& args) {
  const int64_t result = Forward(SYS_rt_sigpending, args);
  if (result == 0 && args[1] == sizeof(uint64_t) && signals::IsReservedQueued()) {
    *reinterpret_cast<uint64_t*>(args[0]) |= Bit(kReserved);
  }
  return result;
}

int64_t AwaitSignal(const SyscallArgs& args) {
  const uint64_t* const wanted = signals::blocks_reserved ? Readable<uint64_t>(args[0]) : nullptr;
  const bool takes_queued =
      wanted != nullptr && (*wanted & Bit(kReserved)) != 0 && !IsBad<siginfo_t>(args[1]);
  if (!takes_queued || !signals::IsReservedQueued()) {
    const int64_t result = WithSignalSet(SYS_rt_sigtimedwait, args, 0);
    if (result >= 0 || !takes_queued) return result;
  }
  const std::optional<siginfo_t> queued = signals::TakeQueuedReserved();
  if (queued && args[1] != 0) *reinterpret_cast<siginfo_t*>(args[1]) = *queued;
  return queued ? kReserved : -1;
}

int64_t InstallFilter(int64_t number, const SyscallArgs& args, Forwarder forward, bool is_strict,
                      sandbox::Scope scope) {
  std::span<const sock_filter> program = StrictModeProgram();
  if (!is_strict) {
    // Libraries pass nonsense on purpose, to learn what the kernel supports.
    const auto* const header = Readable<sock_fprog>(args[2]);
    const bool is_valid = header != nullptr && header->len > 0 && header->len <= BPF_MAXINSNS &&
                          Readable<sock_filter>(SyscallArg(header->filter), header->len) != nullptr;
    if (!is_valid) return forward(number, args);
    program = {header->filter, header->len};
  }
  EnsureSetUp();
  int64_t result = 0;
  Confine(program, scope, [&] {
    result = forward(number, args);
    // With TSYNC alone, a positive result is the id of a thread that stood in the way.
    return result == 0 || (result > 0 && (args[1] & SECCOMP_FILTER_FLAG_NEW_LISTENER) != 0);
  });
  return result;
}

int64_t Seccomp(const SyscallArgs& args) {
  const bool is_strict = args[0] == SECCOMP_SET_MODE_STRICT && args[1] == 0;
  if (!is_strict && args[0] != SECCOMP_SET_MODE_FILTER) return Forward(SYS_seccomp, args);
  const bool is_for_all = (args[1] & SECCOMP_FILTER_FLAG_TSYNC) != 0;
  return InstallFilter(SYS_seccomp, args, Forward, is_strict,
                       is_for_all ? sandbox::Scope::kProcess : sandbox::Scope::kThread);
}

int64_t Prctl(const SyscallArgs& args, Forwarder forward) {
  const auto option = static_cast<int>(args[0]);
  if (option == PR_SET_SECCOMP &&
      (args[1] == SECCOMP_MODE_STRICT || args[1] == SECCOMP_MODE_FILTER)) {
    return InstallFilter(SYS_prctl, args, forward, args[1] == SECCOMP_MODE_STRICT,
                         sandbox::Scope::kThread);
  }
  if (option == PR_SET_TSC) may_counter_fault = true;
  const int64_t result = forward(SYS_prctl, args);
  if (result != 0) return result;
  if (option == PR_SET_NAME && !IsInVfork()) NoteRename(reinterpret_cast<const char*>(args[1]));
  return result;
}

// Whether the child goes on from here as a copy of this process. One with a stack of its own cannot
// return through a frame of ours, so it is noticed only at its next hooked call.
bool ReturnsHereAsCopy(int64_t number, uint64_t first, uint64_t second, uint64_t& flags) {
  uint64_t stack = number == SYS_clone ? second : 0;
  flags = number == SYS_clone ? static_cast<uint32_t>(first) : 0;
  if (number == kSysVfork) flags = CLONE_VM | CLONE_VFORK;
  if (number == SYS_clone3) {
    const auto* const request = Readable<uint64_t>(first, CLONE_ARGS_SIZE_VER0 / sizeof(uint64_t));
    if (request == nullptr) return false;
    flags = request[offsetof(clone_args, flags) / sizeof(uint64_t)];
    stack = request[offsetof(clone_args, stack) / sizeof(uint64_t)];
  }
  return PrepareClone(flags) && stack == 0;
}

// Empty if the call is to be forwarded as it is.
[[gnu::noinline]] std::optional<int64_t> Intercept(int64_t number, SyscallArgs args) {
  switch (number) {
    case kSysFork:
    case kSysVfork:
    case SYS_clone:
    case SYS_clone3: {
      uint64_t flags = 0;
      if (!ReturnsHereAsCopy(number, args[0], args[1], flags)) return std::nullopt;
      const int64_t pid = Forward(number, args);
      if (pid == 0) EnterClonedChild(flags);
      return pid;
    }
    case SYS_execve:
    case SYS_execveat:
      return Exec(Forward, number, args);
    case SYS_exit:
      LeaveCurrentThread();
      return std::nullopt;
    case SYS_exit_group:
      NoteExit();
      return std::nullopt;
    case SYS_rt_sigprocmask:
      return SetMask(args);
    case SYS_rt_sigaction:
      return SetAction(args);
    case SYS_sigaltstack:
      return SetStack(args);
    case SYS_rt_sigpending:
      return ReadPending(args);
    case SYS_rt_sigtimedwait:
      return AwaitSignal(args);
    case SYS_rt_sigsuspend:
      return WithSignalSet(number, args, 0);
    case kSysSignalfd:
    case SYS_signalfd4:
      return WithSignalSet(number, args, 1);
    case SYS_ppoll:
      return WithSignalSet(number, args, 3);
    case SYS_epoll_pwait:
    case SYS_epoll_pwait2:
      return WithSignalSet(number, args, 4);
    case SYS_pselect6:
      UseSignals(args[5] != 0 ? ~uint64_t{0} : 0);
      return MakeRawWait(number, args);
    case SYS_mlockall:
      return mlockall(static_cast<int>(args[0]));
    case SYS_setrlimit:
    case SYS_prlimit64: {
      const size_t first = number == SYS_setrlimit ? 0 : 1;
      const auto resource = static_cast<int>(args[first]);
      BeforeLimitChange(resource, args[first + 1]);
      return AfterLimitChange(resource, static_cast<int>(Forward(number, args)));
    }
    case SYS_timer_create:
    case SYS_rt_sigqueueinfo:
    case SYS_rt_tgsigqueueinfo:
      return Outcome(WithQueuedSignal(number == SYS_timer_create ? Queued::kTimer : Queued::kSignal,
                                      [&] { return Forward(number, args) == 0 ? 0 : errno; }));
    case SYS_seccomp:
      return Seccomp(args);
    case SYS_prctl:
      return Prctl(args, Forward);
    default:
      if (const auto result = InterceptAccessCall(Forward, number, args)) return result;
      return MakeRawWait(number, args);
  }
}

}  // namespace

// A call that is forwarded as it is must find no frame of ours: it may be a vfork, or a clone onto
// a new stack.
extern "C" Detour ProfrtDecideSyscall(const Arguments& arguments) {
  const auto [number, a, b, c, d, e] = arguments;
  const std::optional<int64_t> result =
      Intercept(static_cast<int64_t>(number), {a, b, c, d, e, SeventhArgument(arguments)});
  return result ? Detour::Return(*result) : Detour::JumpTo(Next().syscall);
}
PROFRT_DETOUR(syscall, ProfrtDecideSyscall);

// It is variadic, which on Linux is called just like this.
PROFRT_EXPORT int PrctlHook(uint64_t option, uint64_t a, uint64_t b, uint64_t c,
                            uint64_t d) asm("prctl");

int PrctlHook(uint64_t option, uint64_t a, uint64_t b, uint64_t c, uint64_t d) {
  return static_cast<int>(Prctl({option, a, b, c, d}, ForwardPrctl));
}

}  // namespace profrt::hooks
