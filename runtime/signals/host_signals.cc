#include "runtime/signals/host_signals.h"

#include <algorithm>
#include <array>
#include <utility>

#include "runtime/arch/gvisor/patched_calls.h"
#include "runtime/base/guard.h"
#include "runtime/base/placement.h"
#include "runtime/base/syscall.h"
#include "runtime/libc/threads.h"
#include "runtime/signals/action_cell.h"
#include "runtime/signals/faults.h"
#include "runtime/signals/held_samples.h"
#include "runtime/signals/interrupted_call.h"
#include "runtime/signals/kernel_traits.h"
#include "runtime/signals/reserved_queue.h"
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
  std::atomic<uint64_t> ever_ignored;  // Of the signals that we may own.
  std::atomic<size_t> covers_used;
  // The host's action for each signal whose real handler is the first entry.
  std::array<ActionCell, kLastSignal + 1> actions;
  // The action that each further entry stands in front of.
  std::array<ActionCell, kEntryCount - 1> covered;
};
constinit State state = {};
constinit thread_local bool is_reclaim_pending = false;
constinit thread_local bool has_paused_for_exec = false;
constinit thread_local uint64_t revealed_ignored = 0;
// The last child to share this thread's memory whose mask was made real.
constinit thread_local int64_t revealed_child = 0;

uintptr_t Entry() { return EntryAddress(0); }

void ChangeMask(int how, uint64_t mask) {
  Syscall(SYS_rt_sigprocmask, how, &mask, nullptr, sizeof mask);
}

ActionCell& CellOf(int signo, size_t entry) {
  return entry == 0 ? state.actions[signo] : state.covered[entry - 1];
}

Action RealAction(int signo, const Action& host, size_t entry = 0) {
  return ForKernel({signo, IsOwned(signo)}, host, entry);
}

// `at_first_entry` is the action that is remembered for `signo`.
Action HostAction(int signo, const Action& real, const Action& at_first_entry) {
  const std::optional<size_t> entry = EntryAt(real.handler);
  if (!entry) return real;
  return ForHost({signo, IsOwned(signo)}, real,
                 *entry == 0 ? at_first_entry : CellOf(signo, *entry).Load());
}

int SwapInKernel(int signo, const Action* wanted, Action* old) {
  return ActionSwap::Run(signo, wanted, old, [signo](const Action* real, Action* real_old) {
    return KernelAction(signo, real, real_old);
  });
}

// The entry that stands for `action`; 0 if all are taken.
size_t EntryCovering(const Action& action) {
  for (size_t i = 0; i < std::min(state.covers_used.load(), state.covered.size()); ++i) {
    if (state.covered[i].Load() == action) return i + 1;
  }
  const size_t index = state.covers_used++;
  if (index >= state.covered.size()) return 0;
  state.covered[index].Store(action);
  return index + 1;
}

// Goes in front of an action for a fault that was set behind our back. Its handler may chain to the
// entry that it displaced, which must go on meaning what it did, so it gets an entry of its own.
int Cover(int signo, const Action& foreign) {
  const size_t entry = EntryCovering(foreign);
  if (entry == 0) return ENOSPC;
  if (foreign.handler == kIgnore) state.ever_ignored |= Bit(signo);
  const Action real = RealAction(signo, foreign, entry);
  Action displaced = {};
  const int error = KernelAction(signo, &real, &displaced);
  // Another thread has just set another, which is covered next time.
  if (error == 0 && displaced != foreign) KernelAction(signo, &displaced, nullptr);
  return error;
}

int Reinstall(int signo) {
  Action real = {};
  if (const int error = KernelAction(signo, nullptr, &real); error != 0) return error;
  if (IsFault(signo) && !EntryAt(real.handler)) return Cover(signo, real);
  const Action host = BelievedAction(signo, real);
  return SwapInKernel(signo, &host, nullptr);
}

// Ends the process as the signal would have, with the same registers and details in its core.
void TakeDefaultAction(int signo, const siginfo_t& info, ucontext_t& context) {
  if (signo == SIGURG || signo == SIGWINCH) return;
  constexpr Action kDefaultAction = {};
  if (KernelAction(signo, &kDefaultAction, nullptr) != 0) {
    // A sandbox forbids that, but the kernel does the same for a fault that is blocked.
    if (IsFault(signo) && info.si_code > 0)
      libc::SetMask(context.uc_sigmask, libc::MaskOf(context.uc_sigmask) | Bit(signo));
  } else if (!WillRecur(info) && !SendAgain(info)) {
    Syscall(SYS_tgkill, Syscall(SYS_getpid), Syscall(SYS_gettid), signo);
  }
}

void RouteWithoutHandler(int signo, const Action& host, const siginfo_t& info,
                         ucontext_t& context) {
  const bool is_fault = IsFault(signo) && info.si_code > 0;  // Which cannot be ignored.
  // A perf event outlives its thread's record if a fork has caught its descriptor.
  const bool is_stray_event = signo != SIGIO && info.si_code == POLL_IN;
  if (is_fault || (host.handler == kDefault && !is_stray_event)) {
    TakeDefaultAction(signo, info, context);
  }
}

// For a signal whose real action does not reset itself.
void ResetIfAsked(int signo, Action host) {
  if ((host.flags & SA_RESETHAND) == 0) return;
  host.handler = kDefault;
  if (signo == kReserved) {
    state.actions[signo].Store(host);
  } else if (SwapInKernel(signo, &host, nullptr) != 0) {
    for (size_t entry = 0; entry < kEntryCount; ++entry) CellOf(signo, entry).Store(host);
  }
}

// Pausing would lose the timers for good under a filter that forbids new ones.
bool CanPause() { return IsOwned(kReserved) && IsAllowed(SYS_timer_create); }
bool CanPauseReserved() { return state.sampling_signal == kReserved && CanPause(); }

// A program inherits the signals that were ignored, but those that we own have a real handler.
// This gives the kernel the host's own action for each, and returns them.
uint64_t RevealIgnored(uint64_t signals) {
  uint64_t revealed = 0;
  for (uint64_t rest = signals & state.ever_ignored & state.owned; rest != 0; rest &= rest - 1) {
    const int signo = __builtin_ctzll(rest) + 1;
    Action real = {};
    KernelAction(signo, nullptr, &real);
    const Action host = BelievedAction(signo, real);
    if (host.handler == kIgnore && KernelAction(signo, &host, nullptr) == 0) revealed |= Bit(signo);
  }
  return revealed;
}

// The same for the mask too, until Conceal().
void Reveal(uint64_t signals) {
  revealed_ignored = RevealIgnored(signals);
  if (blocks_reserved) ChangeMask(SIG_BLOCK, Bit(kReserved));
}

void ReinstallAll(uint64_t signals) {
  for (; signals != 0; signals &= signals - 1) Reinstall(__builtin_ctzll(signals) + 1);
}

// The real action of the reserved signal is ours, so the kernel has done none of this.
void ApplyReservedAction(const Action& host, bool is_cancellation, const ucontext_t& context) {
  const uint64_t mask = libc::MaskOf(context.uc_sigmask) | host.mask;
  // A cancelled thread never returns from the handler, and its cleanup is to be sampled.
  const bool stays_open = is_cancellation && !libc::kCancelHandlerResends;
  ChangeMask(SIG_SETMASK, stays_open ? mask & ~Bit(kReserved) : mask | Bit(kReserved));
}

// For the calls that no hook sees. A CPU timer finds one at its start, so its timeout loses
// nothing.
void RestartIfCut(ucontext_t& context) {
  if (WhatWasInterrupted(context) != Interrupted::kFailedCall) return;
  const FaultWindow window(context);
  if (window.is_safe()) static_cast<void>(Guarded([&] { RestartSocketCall(context); }));
}

// Out of line, so that no thread-local variable is read before it is known to exist.
[[gnu::hot]] [[gnu::noinline]] Route RouteInOwnThread(int signo, const siginfo_t& info,
                                                      ucontext_t& context, uintptr_t frame,
                                                      size_t entry) {
  if (kernel_traits.patches_calls && !IsFault(signo) && IsKernelFrame(frame, context)) [[unlikely]]
    MarkPatchedCall(context);
  if (IsFault(signo)) [[unlikely]] {
    if (IsOwned(signo) && FaultWindow::Take(info, context)) return {};
  } else if (IsOwned(signo) && state.client.take(signo, info, context)) [[likely]] {
    if (kernel_traits.cpu_timers_cut_calls) [[unlikely]]
      RestartIfCut(context);
    const Interrupted what = WhatWasInterrupted(context);
    if (what != Interrupted::kUserCode) ++interruptions.ours;
    if (what == Interrupted::kFinishedCall) ++interruptions.ours_at_end;
    interruptions.restart_pc = what == Interrupted::kRestartingCall ? ProgramCounter(context) : 0;
    return {};
  }
  const Action host = CellOf(signo, entry).Load();
  const bool is_reserved = signo == kReserved && IsOwned(signo);
  const bool is_cancellation = is_reserved && IsHandler(host) && info.si_code == SI_TKILL;
  if (is_reserved && blocks_reserved && !is_cancellation) {
    QueueReserved(info);
    return {};
  }
  if (!IsHandler(host)) {
    RouteWithoutHandler(signo, host, info, context);
    return {};
  }
  if (is_reserved || (IsFault(signo) && IsOwned(signo))) ResetIfAsked(signo, host);
  if (state.client.before_host_handler != nullptr) state.client.before_host_handler();
  HeldSamples::ReleaseForHandler(IsKernelFrame(frame, context) ? &context : nullptr);
  // If a cancellation finds its call already cut short by us, repeating the call acts on it.
  if (!is_cancellation) ++interruptions.hosts;
  // A frame that the kernel built is the only one with a context for certain.
  if (!IsKernelFrame(frame, context)) return {host.handler, 0};
  // The first signal decides whether a call restarts, and ours may have come just before this one.
  if ((host.flags & SA_RESTART) == 0 && ProgramCounter(context) == interruptions.restart_pc &&
      WhatWasInterrupted(context) == Interrupted::kRestartingCall) {
    FailIfInterruptible(context);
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
      before_(state.actions[signo].Load()),
      real_(wanted != nullptr ? RealAction(signo, *wanted) : Action{}),
      is_remembered_(real_.handler == Entry() && wanted->handler != Entry()),
      is_for_samples_(is_remembered_ && IsOwned(signo) && signo == state.sampling_signal) {
  if (!is_remembered_) return;
  state.actions[signo].Store(*wanted);
  if (wanted->handler == kIgnore) state.ever_ignored |= Bit(signo);
}

void ActionSwap::Finish(int error, Action* old) const {
  if (error != 0 && is_remembered_) state.actions[signo_].Store(before_);
  if (error == 0 && old != nullptr) *old = HostAction(signo_, *old, before_);
}

[[gnu::hot]] Route ProfrtRouteSignal(int signo, siginfo_t* info, ucontext_t* context,
                                     uintptr_t frame, size_t entry) {
  if (libc::HasThreadPointer()) [[likely]]
    return RouteInOwnThread(signo, *info, *context, frame, entry);
  // No sample can be taken, and one cannot be told from the host's own use of its signal.
  if (signo == state.sampling_signal) return {};
  const Action host = CellOf(signo, entry).Load();
  if (IsFault(signo) && IsOwned(signo)) {
    IsHandler(host) ? ResetIfAsked(signo, host) : RouteWithoutHandler(signo, host, *info, *context);
  }
  return {IsHandler(host) ? host.handler : 0, 0};
}

void Prefer(int signo, Client client) {
  state.client = client;
  state.preferred = signo;
  state.sampling_signal = signo;
  watched = signo == kReserved ? 0 : Bit(signo);
  uint64_t inherited_mask = 0;
  Syscall(SYS_rt_sigprocmask, SIG_BLOCK, nullptr, &inherited_mask, sizeof inherited_mask);
  Action inherited = {};
  if (signo != kReserved) KernelAction(signo, nullptr, &inherited);
  LeaveToHost(inherited_mask | state.used_before_load | (inherited.handler != kDefault ? kAll : 0));
  if ((inherited_mask & Bit(kReserved)) != 0) {
    blocks_reserved = true;
    ChangeMask(SIG_UNBLOCK, Bit(kReserved));
  }
}

[[gnu::hot]] int SamplingSignal() { return state.pauses > 0 ? 0 : state.sampling_signal.load(); }

void PauseSampling() {
  ++state.pauses;
  if (state.preferred != 0) state.client.rearm();
}

void ResumeSampling() {
  // Already 0 in a child that was forked since the pause.
  if (state.pauses > 0) --state.pauses;
  if (state.preferred != 0) state.client.rearm();
}

PROFRT_FORK_PATH void EndPausesInChild(void*) {
  // Reading first spares the child a copy of the page.
  if (state.pauses != 0) state.pauses = 0;
}

void LeaveToHost(uint64_t mask) {
  if (state.preferred == 0) {
    state.used_before_load |= mask;
  } else if (IsWatched(mask)) {
    // Whoever finds this unfinished does it all again, rather than wait.
    state.sampling_signal = kReserved;
    state.client.rearm();
    watched = 0;
  }
}

[[gnu::hot]] bool IsOwned(int signo) {
  return (state.owned.load(std::memory_order_relaxed) & Bit(signo)) != 0;
}

int Own(int signo) {
  if ((state.owned.fetch_or(Bit(signo)) & Bit(signo)) != 0) return 0;
  const int error = Reinstall(signo);
  if (error != 0) state.owned &= ~Bit(signo);
  return error;
}

// All at once: giving way must not depend on a call that a sandbox may have forbidden by then.
int OwnSamplingSignals() {
  for (const int signo : {SIGSEGV, SIGBUS, kReserved, state.sampling_signal.load()}) {
    if (const int error = Own(signo); error != 0) return error;
  }
  return 0;
}

bool HostHandles(int signo) { return IsHandler(state.actions[signo].Load()); }

[[gnu::hot]] bool ReclaimFaults() {
  for (const int signo : {SIGSEGV, SIGBUS}) {
    Action real = {};
    // Under a filter that forbids asking, nobody can change them either.
    if (KernelAction(signo, nullptr, &real) != 0) continue;
    if (!EntryAt(real.handler) && Cover(signo, real) != 0) return false;
  }
  return true;
}

void ReclaimOwnedSignals() { ReinstallAll(state.owned); }

void LetLibcInstall(absl::FunctionRef<void()> install) {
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
  if (did_block && !blocks_reserved) SendQueuedReserved();
}

Action BelievedAction(int signo, const Action& real) {
  return HostAction(signo, real, state.actions[signo].Load());
}

void RevealMaskInVfork() {
  if (!blocks_reserved) return;
  const int64_t child = Syscall(SYS_getpid);
  if (std::exchange(revealed_child, child) != child) ChangeMask(SIG_BLOCK, Bit(kReserved));
}

void RevealToExecInVfork() {
  RevealMaskInVfork();
  RevealIgnored(kAll);
}

void RevealToSpawn() {
  const bool reveals_reserved =
      state.actions[kReserved].Load().handler == kIgnore && !libc::DoesSpawnIgnoreReserved();
  // Older kernels never send a timer's signal again once it has been dropped for being ignored.
  has_paused_for_exec = reveals_reserved && CanPauseReserved();
  if (has_paused_for_exec) PauseSampling();
  const bool is_safe = has_paused_for_exec || state.sampling_signal != kReserved;
  Reveal(reveals_reserved && is_safe ? kFaults | Bit(kReserved) : kFaults);
}

void RevealToExec() {
  // A sample would stay pending if blocked.
  has_paused_for_exec = (blocks_reserved && CanPauseReserved()) ||
                        (kernel_traits.exec_keeps_timer_signals && CanPause());
  if (has_paused_for_exec) PauseSampling();
  Reveal(kFaults | Bit(kReserved));
  if (blocks_reserved) SendQueuedReserved();
}

void Conceal() {
  ReinstallAll(std::exchange(revealed_ignored, 0));
  if (blocks_reserved) ChangeMask(SIG_UNBLOCK, Bit(kReserved));
  if (std::exchange(has_paused_for_exec, false)) ResumeSampling();
}

}  // namespace profrt::signals
