#include "runtime/signals/host_signals.h"

#include <array>
#include <utility>

#include "runtime/base/syscall.h"
#include "runtime/signals/held.h"
#include "runtime/signals/stacks.h"

namespace profrt::signals {

constinit thread_local Interruptions interruptions = {};
constinit thread_local bool blocks_reserved = false;
// All of them, until the preferred one is known.
constinit std::atomic<uint64_t> watched = ~uint64_t{0};

namespace {

constexpr uint64_t kAll = ~uint64_t{0};

struct State {
  std::atomic<uint64_t> owned;
  std::atomic<int> sampling_signal;
  std::atomic<int> pauses;
  int preferred;
  std::atomic<uint64_t> used_before_load;
  Client client;
  // The host's action for each signal whose real handler is ProfrtSignalEntry.
  std::array<Action, kLastSignal + 1> actions;
};
constinit State state = {};
constinit thread_local bool is_reclaim_pending = false;
constinit thread_local bool has_paused_for_exec = false;
// The last child to share this thread's memory whose mask was made real.
constinit thread_local int64_t revealed_child = 0;

uintptr_t Entry() { return reinterpret_cast<uintptr_t>(&ProfrtSignalEntry); }
bool IsHandler(const Action& action) { return action.handler > kIgnore; }
bool IsOwned(int signo) { return (state.owned.load(std::memory_order_relaxed) & Bit(signo)) != 0; }

void ChangeMask(int how, uint64_t mask) {
  Syscall(SYS_rt_sigprocmask, how, &mask, nullptr, sizeof mask);
}

// The real action that stands for the host's.
Action ForKernel(int signo, const Action& host) {
  const bool is_owned = IsOwned(signo);
  if (is_owned && (signo == kReserved || host.handler == kDefault)) {
    const bool has_restorer = IsHandler(host) && (host.flags & kHasRestorer) != 0;
    return {Entry(), SA_SIGINFO | SA_ONSTACK | SA_RESTART | kHasRestorer,
            has_restorer ? host.restorer : reinterpret_cast<uintptr_t>(&ProfrtSignalReturn), kAll};
  }
  if (!IsHandler(host) || host.handler == Entry()) return host;
  // A signal that came under one action may be routed to the next, which may want its details. The
  // flags of an action that resets itself outlive our handler, so they stay the host's own.
  const bool needs_details = is_owned || (host.flags & SA_RESETHAND) == 0;
  return {Entry(), host.flags | (needs_details ? SA_SIGINFO : 0), host.restorer,
          signo == kReserved ? host.mask : host.mask & ~Bit(kReserved)};
}

// The host's action that a real one stands for.
Action ForHost(int signo, const Action& real, const Action& remembered) {
  if (real.handler != Entry()) return real;
  if (IsOwned(signo) && (signo == kReserved || !IsHandler(remembered))) return remembered;
  return {remembered.handler,
          (real.flags & ~uint64_t{SA_SIGINFO}) | (remembered.flags & SA_SIGINFO), real.restorer,
          real.mask | (remembered.mask & Bit(kReserved))};
}

int Reinstall(int signo) {
  const auto install = [signo](const Action* wanted, Action* old) {
    return KernelAction(signo, wanted, old);
  };
  Action host = {};
  const int error = ActionSwap::Run(signo, nullptr, &host, install);
  return error != 0 ? error : ActionSwap::Run(signo, &host, nullptr, install);
}

void TakeDefaultAction(int signo) {
  if (signo == SIGURG || signo == SIGWINCH) return;
  constexpr Action kDefaultAction = {};
  KernelAction(signo, &kDefaultAction, nullptr);
  Syscall(SYS_tgkill, Syscall(SYS_getpid), Syscall(SYS_gettid), signo);
}

// Pausing would lose the timers for good under a filter that forbids new ones.
bool CanPauseReserved() {
  return IsOwned(kReserved) && state.sampling_signal == kReserved && IsAllowed(SYS_timer_create);
}

bool IgnoresReserved() { return IsOwned(kReserved) && state.actions[kReserved].handler == kIgnore; }

void IgnoreReserved() { KernelAction(kReserved, &state.actions[kReserved], nullptr); }

// The real action of the reserved signal is ours, so the kernel has done none of this.
void ApplyReservedAction(const Action& host, bool is_cancellation, const ucontext_t& context) {
  if ((host.flags & SA_RESETHAND) != 0) state.actions[kReserved].handler = kDefault;
  const uint64_t mask = MaskOf(context.uc_sigmask) | host.mask;
  // A cancelled thread never returns from the handler, and its cleanup is to be sampled.
  ChangeMask(SIG_SETMASK, is_cancellation ? mask & ~Bit(kReserved) : mask | Bit(kReserved));
}

// Out of line, so that no thread-local variable is read before it is known to exist.
[[gnu::noinline]] Route RouteInOwnThread(int signo, const siginfo_t& info, ucontext_t& context,
                                         uintptr_t frame) {
  if (IsOwned(signo) && state.client.take(signo, info, context)) [[likely]] {
    const Interrupted what = WhatWasInterrupted(context);
    if (what != Interrupted::kUserCode) ++interruptions.ours;
    interruptions.restart_pc = what == Interrupted::kRestartingCall ? ProgramCounter(context) : 0;
    return {};
  }
  const Action host = state.actions[signo];
  const bool is_reserved = signo == kReserved && IsOwned(signo);
  const bool is_cancellation = is_reserved && IsHandler(host) && info.si_code == SI_TKILL;
  if (is_reserved && blocks_reserved && !is_cancellation) {
    Hold(info);
    return {};
  }
  if (!IsHandler(host)) {
    // A perf event outlives its thread's record if a fork has caught its descriptor.
    const bool is_stray_event = signo != SIGIO && info.si_code == POLL_IN;
    if (host.handler == kDefault && !is_stray_event) TakeDefaultAction(signo);
    return {};
  }
  // If a cancellation finds its call already cut short by us, repeating the call acts on it.
  if (!is_cancellation) ++interruptions.hosts;
  // A frame that the kernel built is the only one with a context for certain.
  if (!IsKernelFrame(frame, context)) return {host.handler, 0};
  // The first signal decides whether a call restarts, and ours may have come just before this one.
  if ((host.flags & SA_RESTART) == 0 && ProgramCounter(context) == interruptions.restart_pc &&
      WhatWasInterrupted(context) == Interrupted::kRestartingCall) {
    FailInsteadOfRestarting(context);
  }
  if (is_reserved) ApplyReservedAction(host, is_cancellation, context);
  return {host.handler, PlaceHostFrame(frame, context, (host.flags & SA_ONSTACK) != 0)};
}

}  // namespace

int KernelAction(int signo, const Action* wanted, Action* old) {
  return ErrorOf(Syscall(SYS_rt_sigaction, signo, wanted, old, sizeof(uint64_t)));
}

ActionSwap::ActionSwap(int signo, const Action* wanted)
    : signo_(signo),
      before_(state.actions[signo]),
      real_(wanted != nullptr ? ForKernel(signo, *wanted) : Action{}),
      is_remembered_(real_.handler == Entry() && wanted->handler != Entry()),
      is_for_samples_(is_remembered_ && IsOwned(signo) && signo == state.sampling_signal) {
  if (is_remembered_) state.actions[signo] = *wanted;
}

void ActionSwap::Finish(int error, Action* old) const {
  if (error != 0 && is_remembered_) state.actions[signo_] = before_;
  if (error == 0 && old != nullptr) *old = ForHost(signo_, *old, before_);
}

Route ProfrtRouteSignal(int signo, siginfo_t* info, ucontext_t* context, uintptr_t frame) {
  if (HasLibcThreadPointer()) [[likely]]
    return RouteInOwnThread(signo, *info, *context, frame);
  // No sample can be taken, and one cannot be told from the host's own use of its signal.
  const Action host = state.actions[signo];
  return {IsHandler(host) && signo != state.sampling_signal ? host.handler : 0, 0};
}

void Prefer(int signo, Client client) {
  state.client = client;
  state.preferred = signo;
  state.sampling_signal = signo;
  watched = signo == kReserved ? 0 : Bit(signo);
  uint64_t inherited_mask = 0;
  Syscall(SYS_rt_sigprocmask, SIG_BLOCK, nullptr, &inherited_mask, sizeof inherited_mask);
  Action inherited = {};
  KernelAction(signo, nullptr, &inherited);
  GiveWay(inherited_mask | state.used_before_load | (inherited.handler != kDefault ? kAll : 0));
  if ((inherited_mask & Bit(kReserved)) != 0) {
    blocks_reserved = true;
    ChangeMask(SIG_UNBLOCK, Bit(kReserved));
  }
}

int SamplingSignal() { return state.pauses > 0 ? 0 : state.sampling_signal.load(); }

void PauseSampling() {
  ++state.pauses;
  if (state.preferred != 0) state.client.follow();
}

void ResumeSampling() {
  // Already 0 in a child that was forked since the pause.
  if (state.pauses > 0) --state.pauses;
  if (state.preferred != 0) state.client.follow();
}

void EndPausesInChild(void*) {
  if (state.pauses == 0) return;
  state.pauses = 1;
  ResumeSampling();
}

void GiveWay(uint64_t mask) {
  if (state.preferred == 0) {
    state.used_before_load |= mask;
  } else if (IsWatched(mask)) {
    // Whoever finds this unfinished does it all again, rather than wait.
    state.sampling_signal = kReserved;
    state.client.follow();
    watched = 0;
  }
}

int Own(int signo) {
  if ((state.owned.fetch_or(Bit(signo)) & Bit(signo)) != 0) return 0;
  const int error = Reinstall(signo);
  if (error != 0) state.owned &= ~Bit(signo);
  return error;
}

// Both at once: giving way must not depend on a call that a sandbox may have forbidden by then.
int OwnSamplingSignals() {
  const int error = Own(kReserved);
  return error != 0 ? error : Own(state.sampling_signal);
}

bool HostHandles(int signo) { return IsHandler(state.actions[signo]); }

void ReclaimOwnedSignals() {
  for (uint64_t rest = state.owned; rest != 0; rest &= rest - 1)
    Reinstall(__builtin_ctzll(rest) + 1);
}

void LetLibcInstall(absl::FunctionRef<void()> install) {
  if (!IsOwned(kReserved) || HostHandles(kReserved)) return;
  const bool pauses = CanPauseReserved();
  if (pauses) PauseSampling();
  install();
  Reinstall(kReserved);
  if (pauses) ResumeSampling();
}

void ExpectReclaim() { is_reclaim_pending = true; }

void FinishPendingReclaim() {
  if (std::exchange(is_reclaim_pending, false)) ReclaimOwnedSignals();
}

void KeepMask(absl::FunctionRef<void()> work) {
  const bool did_block = blocks_reserved;
  uint64_t mask = 0;
  const bool is_known = Syscall(SYS_rt_sigprocmask, SIG_BLOCK, nullptr, &mask, sizeof mask) == 0;
  work();
  if (is_known) ChangeMask(SIG_SETMASK, mask);
  blocks_reserved = did_block;
}

void NoteMaskChange(int how, const uint64_t* wanted, uint64_t* old) {
  if (old != nullptr && blocks_reserved) *old |= Bit(kReserved);
  if (wanted == nullptr) return;
  const bool is_named = (*wanted & Bit(kReserved)) != 0;
  if (!is_named && how != SIG_SETMASK) return;
  const bool did_block = std::exchange(blocks_reserved, is_named && how != SIG_UNBLOCK);
  if (did_block && !blocks_reserved) ReleaseHeld();
}

Action BelievedAction(int signo, const Action& real) {
  return ForHost(signo, real, state.actions[signo]);
}

void RevealMaskInVfork() {
  if (!blocks_reserved) return;
  const int64_t child = Syscall(SYS_getpid);
  if (std::exchange(revealed_child, child) != child) ChangeMask(SIG_BLOCK, Bit(kReserved));
}

void RevealToExecInVfork() {
  RevealMaskInVfork();
  Action real = {};
  if (IgnoresReserved() && KernelAction(kReserved, nullptr, &real) == 0 &&
      real.handler == Entry()) {
    IgnoreReserved();
  }
}

void RevealMask() {
  if (blocks_reserved) ChangeMask(SIG_BLOCK, Bit(kReserved));
}

void ConcealMask() {
  if (blocks_reserved) ChangeMask(SIG_UNBLOCK, Bit(kReserved));
}

void RevealToExec() {
  // A sample would stay pending if blocked, and a wake would be lost if ignored.
  has_paused_for_exec = (blocks_reserved || IgnoresReserved()) && CanPauseReserved();
  if (has_paused_for_exec) PauseSampling();
  if (IgnoresReserved()) IgnoreReserved();
  RevealMask();
  if (blocks_reserved) ReleaseHeld();
}

void ConcealAfterFailedExec() {
  if (IgnoresReserved()) Reinstall(kReserved);
  ConcealMask();
  if (has_paused_for_exec) ResumeSampling();
}

}  // namespace profrt::signals
