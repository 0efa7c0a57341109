// Signal actions, masks and stacks. runtime/signals/host_signals.h has the model.

#include "hooks/signal.h"

#include "hooks/next.h"
#include "runtime/arch/detour.h"
#include "runtime/signals/faults.h"
#include "runtime/signals/stacks.h"

namespace profrt::hooks {
namespace {

using signals::Action;
using signals::Bit;

// Those for which siginterrupt() has turned restarting off.
constinit std::atomic<uint64_t> interrupting = 0;

Action FromLibc(const struct sigaction& action) {
  return {reinterpret_cast<uintptr_t>(action.sa_handler), static_cast<unsigned>(action.sa_flags),
          reinterpret_cast<uintptr_t>(action.sa_restorer), libc::MaskOf(action.sa_mask)};
}

// Leaves the rest of the mask, which the kernel never sees, as it is.
void ToLibc(const Action& action, struct sigaction& out) {
  out.sa_handler = reinterpret_cast<sighandler_t>(action.handler);
  out.sa_flags = static_cast<int>(action.flags);
  out.sa_restorer = reinterpret_cast<void (*)()>(action.restorer);
  libc::SetMask(out.sa_mask, action.mask);
}

bool IsForHosts(int signo) {
  return signo > 0 && signo <= signals::kLastSignal && signo != signals::kReserved;
}

[[gnu::flatten]] int SetAction(int signo, const struct sigaction* wanted, struct sigaction* old) {
  const auto next = Next().sigaction;
  if (!IsForHosts(signo)) return next(signo, wanted, old);
  const Action action = wanted != nullptr ? FromLibc(*wanted) : Action{};
  const auto install = [&](const Action* real, Action* real_old) {
    struct sigaction copy;
    if (real != nullptr) ToLibc(*real, copy);
    if (next(signo, real != nullptr ? &copy : nullptr, old) != 0) return errno;
    if (old != nullptr) *real_old = FromLibc(*old);
    return 0;
  };
  Action before;
  const int error = ChangeAction(signo, wanted != nullptr ? &action : nullptr,
                                 old != nullptr ? &before : nullptr, install);
  if (error == 0 && old != nullptr) ToLibc(before, *old);
  return Outcome(error);
}

// libc's versions of the older calls would go round our sigaction.
sighandler_t SetHandler(int signo, sighandler_t handler, int flags, bool masks_itself) {
  if (handler == SIG_ERR || !IsForHosts(signo)) {
    errno = EINVAL;
    return SIG_ERR;
  }
  struct sigaction wanted = {};
  struct sigaction old;
  wanted.sa_handler = handler;
  wanted.sa_flags = flags;
  libc::SetMask(wanted.sa_mask, masks_itself ? Bit(signo) : 0);
  return SetAction(signo, &wanted, &old) == 0 ? old.sa_handler : SIG_ERR;
}

// `next` returns 0 on success.
[[gnu::noinline]] int SetMaskBelievingReservedBlocked(decltype(&sigprocmask) next, int how,
                                                      const sigset_t* set, sigset_t* old) {
  if (IsInVfork()) {
    signals::RevealMaskInVfork();
    return next(how, set, old);
  }
  const int result = next(how, set, old);
  // libc takes the reserved signal out of every set.
  constexpr uint64_t kNone = 0;
  if (result == 0) {
    signals::NoteMaskChange(how, set != nullptr ? &kNone : nullptr,
                            reinterpret_cast<uint64_t*>(old));
  }
  return result;
}

int SetMask(decltype(&sigprocmask) next, int how, const sigset_t* set, sigset_t* old) {
  // libunwind blocks everything around its locks, which through libc would unblock our signal.
  if (signals::FaultWindow::IsOpen()) [[unlikely]]
    return old != nullptr ? sigfillset(old) : 0;
  if (how != SIG_UNBLOCK) UseSignals(set);
  sigset_t copy;
  if (!libc::kStripsReservedFromMasks && how != SIG_UNBLOCK) set = WithoutOurs(set, copy);
  if (signals::blocks_reserved) [[unlikely]]
    return SetMaskBelievingReservedBlocked(next, how, set, old);
  return next(how, set, old);
}

void PrepareSwitch(const ucontext_t& context) {
  UseSignals(&context.uc_sigmask);
  // libc hands this set to the kernel as it is. Only one filled without libc has the bit.
  const uint64_t mask = libc::MaskOf(context.uc_sigmask);
  if ((mask & Bit(signals::kReserved)) != 0)
    libc::SetMask(const_cast<ucontext_t&>(context).uc_sigmask, mask & ~Bit(signals::kReserved));
  signals::NoteSwitchTo(context);
}

}  // namespace

int ChangeStack(const stack_t* wanted, stack_t* old) {
  if (wanted == nullptr || !IsInVfork()) return signals::ChangeHostStack(wanted, old);
  const int error = old != nullptr ? signals::ChangeHostStack(nullptr, old) : 0;
  return error != 0 ? error : ErrorOf(UncheckedSyscall(SYS_sigaltstack, {SyscallArg(wanted)}));
}

PROFRT_EXPORT int sigaction(int signo, const struct sigaction* wanted,
                            struct sigaction* old) noexcept {
  return SetAction(signo, wanted, old);
}

PROFRT_EXPORT sighandler_t signal(int signo, sighandler_t handler) noexcept {
  const bool interrupts = IsForHosts(signo) && (interrupting & Bit(signo)) != 0;
  return SetHandler(signo, handler, interrupts ? 0 : SA_RESTART, true);
}

PROFRT_EXPORT sighandler_t sysv_signal(int signo, sighandler_t handler) noexcept {
  return SetHandler(signo, handler, SA_RESETHAND | SA_NODEFER | libc::kInterruptingFlag, false);
}

PROFRT_EXPORT int sigignore(int signo) noexcept {
  return SetHandler(signo, SIG_IGN, 0, false) == SIG_ERR ? -1 : 0;
}

PROFRT_EXPORT sighandler_t sigset(int signo, sighandler_t disposition) noexcept {
  sigset_t only = {};
  if (sigaddset(&only, signo) != 0) return SIG_ERR;
  struct sigaction before = {};
  if (disposition != SIG_HOLD) {
    before.sa_handler = SetHandler(signo, disposition, 0, false);
  } else if (SetAction(signo, nullptr, &before) != 0) {
    return SIG_ERR;
  }
  sigset_t mask;
  const int how = disposition == SIG_HOLD ? SIG_BLOCK : SIG_UNBLOCK;
  if (before.sa_handler == SIG_ERR || SetMask(Next().sigprocmask, how, &only, &mask) != 0)
    return SIG_ERR;
  return sigismember(&mask, signo) != 0 ? SIG_HOLD : before.sa_handler;
}

PROFRT_EXPORT int siginterrupt(int signo, int interrupts) noexcept {
  struct sigaction action;
  if (SetAction(signo, nullptr, &action) != 0) return -1;
  if (interrupts != 0) {
    interrupting |= Bit(signo);
    action.sa_flags &= ~SA_RESTART;
  } else {
    interrupting &= ~Bit(signo);
    action.sa_flags |= SA_RESTART;
  }
  return SetAction(signo, &action, nullptr);
}

PROFRT_EXPORT int sigaltstack(const stack_t* wanted, stack_t* old) noexcept {
  return Outcome(ChangeStack(wanted, old));
}

PROFRT_EXPORT int sigprocmask(int how, const sigset_t* set, sigset_t* old) noexcept {
  return SetMask(Next().sigprocmask, how, set, old);
}

PROFRT_EXPORT int pthread_sigmask(int how, const sigset_t* set, sigset_t* old) noexcept {
  return SetMask(Next().pthread_sigmask, how, set, old);
}

PROFRT_EXPORT int sighold(int signo) noexcept {
  if (IsForHosts(signo)) UseSignals(Bit(signo));
  return Next().sighold(signo);
}

PROFRT_EXPORT int sigblock(int mask) noexcept {
  UseSignals(static_cast<unsigned>(mask));
  return Next().sigblock(mask);
}

PROFRT_EXPORT int sigsetmask(int mask) noexcept {
  UseSignals(static_cast<unsigned>(mask));
  return Next().sigsetmask(mask);
}

PROFRT_EXPORT int pthread_attr_setsigmask_np(pthread_attr_t* attributes, const sigset_t* set) {
  UseSignals(set);
  return Next().pthread_attr_setsigmask_np(attributes, set);
}

PROFRT_EXPORT int setcontext(const ucontext_t* context) noexcept {
  PrepareSwitch(*context);
  return Next().setcontext(context);
}

// The saved context may be resumed more than once, so it must hold no frame of ours.
extern "C" Detour ProfrtDecideSwapcontext(const Arguments& arguments) {
  PrepareSwitch(*reinterpret_cast<const ucontext_t*>(arguments[1]));
  return Detour::JumpTo(Next().swapcontext);
}
PROFRT_DETOUR(swapcontext, ProfrtDecideSwapcontext);

// The fortified longjmp aborts on a jump down the stack, unless the kernel says that it leaves the
// alternate one.
PROFRT_EXPORT void __longjmp_chk(jmp_buf target,
                                 int value) {  // NOLINT(bugprone-reserved-identifier)
  if (signals::IsOnHiddenHostStack()) Next().siglongjmp(target, value);
  Next().__longjmp_chk(target, value);
}

PROFRT_EXPORT int signalfd(int fd, const sigset_t* set, int flags) noexcept {
  sigset_t copy;
  return Next().signalfd(fd, WithoutOurs(set, copy), flags);
}

}  // namespace profrt::hooks

PROFRT_ALIAS(__sigaction, sigaction);
PROFRT_ALIAS(bsd_signal, signal);
PROFRT_ALIAS(ssignal, signal);
PROFRT_ALIAS(__sysv_signal, sysv_signal);
