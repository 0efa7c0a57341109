#include "runtime/sources/wall.h"

#include <sys/resource.h>

#include <algorithm>
#include <utility>

#include "runtime/accounting/owed_time.h"
#include "runtime/arch/signal_frame.h"
#include "runtime/base/hash.h"
#include "runtime/clock/sleep_balance.h"
#include "runtime/clock/vdso_clock.h"
#include "runtime/clock/wall_schedule.h"
#include "runtime/sample/sampler.h"
#include "runtime/session/file_use.h"
#include "runtime/signals/interrupted_call.h"
#include "runtime/sources/sampling_timer.h"
#include "runtime/sources/wall_pause.h"

namespace profrt {
namespace {

using Due = WallSchedule::Due;
using Plan = WallSchedule::Plan;

// Later than this, a signal was kept waiting.
constexpr int64_t kDeliveryNs = 25'000;

struct State {
  static State& Of(Thread& thread) { return thread.wall.As<State>(); }
  int64_t interval_ns() const { return schedule.plan().interval_ns; }
  bool is_skipping() const { return schedule.plan().skipped != 0; }

  WallSchedule schedule;
  std::atomic<bool> is_timer_stopped;
  bool was_call_sampled;
  HookedCall call;    // That the thread is in.
  SamplePlace place;  // Where it was last blocked, and since when.
  int64_t still_since_ns;
  // For a skip whose end no hook will report.
  ThreadTimer run_timer;  // On the CPU clock, so it fires once the thread runs again.
  int64_t skip_cpu_ns;    // That clock when the skip began; 0 for any other skip.
  SleepBalance sleeps;
  int64_t paused_ns;  // The part of PausedNs() that has been taken out of the samples.
};

bool IsWait(Interrupted what) {
  return what == Interrupted::kFailedCall || what == Interrupted::kRestartingCall;
}

// For how long the run has been paused, in all.
int64_t PausedNs(const Session& session) {
  format::Header& header = session.store.header();
  const auto ended_ns = static_cast<int64_t>(Shared(header.paused_ns).load());
  const auto since_ns = static_cast<int64_t>(Shared(header.paused_since_ns).load());
  return ended_ns +
         (since_ns != 0 ? std::max<int64_t>(ReadClock(CLOCK_REALTIME) - since_ns, 0) : 0);
}

// A wait that gets no signal may have begun before a pause, and may end after it.
Due TakeUnpausedDue(const Session& session, State& wall, int64_t now_ns) {
  Due due = wall.schedule.TakeDue(now_ns);
  const int64_t paused_ns = PausedNs(session) - wall.paused_ns;
  if (paused_ns <= 0) [[likely]]
    return due;
  const int64_t paused =
      std::min((paused_ns + wall.interval_ns() - 1) / wall.interval_ns(), due.samples);
  wall.paused_ns += paused * wall.interval_ns();
  wall.sleeps.Explain(paused * wall.interval_ns());
  due.samples -= paused;
  return due;
}

void Rearm(Thread& thread, Plan plan) {
  if (SamplingTimer::Of(thread).is_paused()) [[unlikely]]
    return LookForResumeOften(thread);
  WallSchedule& schedule = State::Of(thread).schedule;
  if (SamplingTimer::Of(thread).timer().Rearm(schedule.FirstExpiry(plan), plan.interval_ns))
    schedule.Adopt(plan);
}

// Returns whether the thread now has one.
bool SetRunTimer(Thread& thread, bool is_wanted) {
  ThreadTimer& timer = State::Of(thread).run_timer;
  static_cast<void>(timer.Match(
      [&] { return is_wanted ? WantedTimer(thread, TimerSetting::kThreadCpu) : TimerSetting{}; }));
  return timer.exists();
}

int64_t TakeSleeps(State& wall, int64_t now_ns, int64_t samples) {
  rusage usage = {};
  if (Syscall(SYS_getrusage, RUSAGE_THREAD, &usage) != 0) return 0;
  return wall.sleeps.Take({now_ns, format::UsedNs(usage), usage.ru_nvcsw}, samples,
                          wall.interval_ns());
}

// How many of the samples found the thread blocked.
int64_t CountBlocked(State& wall, Interrupted what, int64_t now_ns, Due due) {
  if (!IsWait(what) && due.late_ns <= kDeliveryNs) return 0;
  if (what == Interrupted::kFinishedCall) return TakeSleeps(wall, now_ns, due.samples);
  // Late in its own code, it was waiting for a processor.
  wall.sleeps.Explain(due.samples * wall.interval_ns());
  return IsWait(what) ? due.samples : 0;
}

SamplePlace Record(const Session& session, Thread& thread, const ucontext_t& context,
                   int64_t running_ns, int64_t blocked_ns) {
  if (running_ns != 0) RecordSample(session, thread, context, running_ns, format::kRunningText);
  if (blocked_ns == 0) return {};
  return RecordSample(session, thread, context, blocked_ns, format::kBlockedText);
}

// Takes the thread's work out of the samples that a wait with no hook has skipped. Returns whether
// it has done any.
bool SetAsideWork(Thread& thread, Due& due) {
  State& wall = State::Of(thread);
  const int64_t start_ns = std::exchange(wall.skip_cpu_ns, 0);
  return start_ns != 0 &&
         wall.schedule.SetAsideWork(ReadClock(ThreadCpuClock(thread.tid)) - start_ns, due);
}

bool RepeatWait(const Session& session, Thread& thread, int64_t samples) {
  State& wall = State::Of(thread);
  if (!RepeatSample(session.store, wall.place,
                    ValuesOfTime(session.store, samples * wall.interval_ns()),
                    {OwnPid(), thread.tid}))
    return false;
  wall.sleeps.Explain(samples * wall.interval_ns());
  return true;
}

// Returns how long to leave a thread alone that has been waiting at the same place for `still_ns`.
int64_t PrepareSkip(const Session& session, Thread& thread, const ucontext_t& context,
                    int64_t still_ns) {
  State& wall = State::Of(thread);
  const bool is_restarting = WhatWasInterrupted(context) == Interrupted::kRestartingCall;
  const WallSchedule::Wait wait = {
      .is_hooked = wall.call.function != nullptr,
      .is_same_call = std::exchange(wall.was_call_sampled, true),
      .still_ns = still_ns,
      .timeout_ns = is_restarting ? signals::RestartingTimeoutNs(context) : 0};
  const int64_t quiet_ns =
      wall.schedule.QuietNs(wait, static_cast<int64_t>(thread_registry.size()), session.tick_ns);
  if (wait.is_hooked || quiet_ns < wall.interval_ns()) return quiet_ns;
  if (!SetRunTimer(thread, true) && wait.timeout_ns == 0) return 0;
  wall.skip_cpu_ns = std::max<int64_t>(ReadClock(CLOCK_THREAD_CPUTIME_ID), 0);
  return quiet_ns;
}

void Schedule(const Session& session, Thread& thread, int64_t now_ns, int64_t quiet_ns) {
  State& wall = State::Of(thread);
  const Plan old = wall.schedule.plan();
  const Plan next =
      wall.schedule.NextPlan(now_ns, session.store.period_ns(), quiet_ns, Mix(thread.tid, now_ns));
  if (next.interval_ns != old.interval_ns) TakeSleeps(wall, now_ns, 0);
  if (next.skipped == 0) wall.skip_cpu_ns = 0;
  if (wall.skip_cpu_ns == 0) SetRunTimer(thread, false);
  wall.schedule.Adopt({old.interval_ns, 0});
  if (next != old || next.skipped != 0) Rearm(thread, next);
}

void StartSchedule(const Session& session, Thread& thread) {
  State& wall = State::Of(thread);
  const int64_t now_ns = MonotonicNs();
  wall.place = {};
  wall.skip_cpu_ns = 0;
  WithFile([&](const Session& in_use) { wall.paused_ns = PausedNs(in_use); });
  wall.sleeps.Start({now_ns, BalanceOf(thread).since_ns(), 0});
  wall.schedule.Start(now_ns, session.store.period_ns(), Mix(thread.tid, now_ns));
}

// Counts what is due as time in the call, and has the timer fire at each interval again.
[[gnu::noinline]] void EndSkipInCall(Thread& thread, HookedCall call) {
  State& wall = State::Of(thread);
  const int64_t now_ns = wall.schedule.is_started() ? MonotonicNs() : 0;
  if ((wall.schedule.SamplesDue(now_ns) != 0 || !wall.is_timer_stopped) &&
      IsCallingThread(thread)) {
    WithFileOnOurStack([&](const Session& session) {
      Due due = TakeUnpausedDue(session, wall, now_ns);
      SetAsideWork(thread, due);
      const bool was_stopped = wall.is_timer_stopped.exchange(false);
      SetRunTimer(thread, false);
      Rearm(thread, {wall.interval_ns(), 0});
      if (due.samples == 0) return;
      if (!was_stopped && RepeatWait(session, thread, due.samples)) return;
      const int64_t blocked = TakeSleeps(wall, now_ns, due.samples);
      Record(session, thread, call.context(), (due.samples - blocked) * wall.interval_ns(),
             blocked * wall.interval_ns());
    });
  }
  if (wall.is_timer_stopped.exchange(false) && wall.schedule.is_started())
    Rearm(thread, {wall.interval_ns(), 0});
}

void WakePausedThreads() {
  // Time enough to take it back from a thread that has just stopped its timer.
  constexpr int64_t kDelayNs = 10'000'000;
  thread_registry.ForEach([](Thread& thread, pid_t) {
    SamplingTimer& sampling = SamplingTimer::Of(thread);
    const std::atomic<bool>& is_stopped = State::Of(thread).is_timer_stopped;
    if (!sampling.is_paused() || is_stopped) return;
    for (bool stops = false;; stops = !stops) {
      sampling.timer().Rearm(stops ? 0 : MonotonicNs() + kDelayNs, State::Of(thread).interval_ns());
      if (is_stopped == stops) return;
    }
  });
}

}  // namespace

void WallSource::Reset(Thread& thread) const {
  State& wall = State::Of(thread);
  SamplingTimer::Of(thread).Reset(thread.tid);
  wall.schedule.Stop();
  wall.call = {};
  wall.is_timer_stopped.store(false, std::memory_order_relaxed);
  wall.run_timer.Reset(thread.tid);
}

void WallSource::Arm(Thread& thread) const {
  State& wall = State::Of(thread);
  SamplingTimer::Of(thread).Arm(thread, TimerSetting::kElapsed);
  SetRunTimer(thread, false);
  const SessionUse session;
  if (!session) {
    RelieveLookout(thread, true);
    return wall.schedule.Stop();
  }
  if (!wall.schedule.is_started()) StartSchedule(*session, thread);
  // Otherwise the thread arms it when its call returns.
  if (!wall.is_timer_stopped) Rearm(thread, wall.schedule.plan());
}

bool WallSource::Claims(Thread&, int, const siginfo_t& info) const {
  return SlotOfTimer(info).has_value();
}

void WallSource::HideSignal(Thread& thread, ucontext_t& context) const {
  if (State::Of(thread).call.function == nullptr &&
      WhatWasInterrupted(context) == Interrupted::kFailedCall) {
    static_cast<void>(Guarded([&] { signals::RestartSocketCall(context); }));
  }
}

void WallSource::Sample(const Session& session, Thread& thread, const siginfo_t&,
                        const ucontext_t& context) const {
  State& wall = State::Of(thread);
  if (wall.is_timer_stopped) return;
  const int64_t now_ns = MonotonicNs();
  Due due = TakeUnpausedDue(session, wall, now_ns);
  const Plan plan = wall.schedule.plan();
  if (due.samples == 0 && plan.skipped == 0) return;
  const ucontext_t& interrupted = signals::BelowUnstartedHandlers(context);
  Interrupted what = WhatWasInterrupted(interrupted);
  const bool is_waiting = IsWait(what);
  if (IsAfterFault(interrupted)) what = Interrupted::kFinishedCall;
  bool has_moved = !is_waiting;
  if (plan.skipped != 0) {
    has_moved = SetAsideWork(thread, due) || has_moved;
    // A thread that has gone on to another wait unseen did so half way, on average.
    const int64_t earlier = std::min(plan.skipped, due.samples) / (is_waiting ? 2 : 1);
    if (earlier != 0 && RepeatWait(session, thread, earlier)) due.samples -= earlier;
    DoubtName(thread);
  }
  const int64_t blocked = CountBlocked(wall, what, now_ns, due);
  const int64_t work_ns = is_waiting ? 0 : wall.schedule.TakeWorkSetAside();
  const SamplePlace place =
      Record(session, thread, interrupted, (due.samples - blocked) * plan.interval_ns + work_ns,
             blocked * plan.interval_ns);
  if (std::exchange(wall.place, place) != place || has_moved) wall.still_since_ns = now_ns;
  // With a handler of the host's about to start, the wait is over.
  const bool stays = is_waiting && &interrupted == &context;
  Schedule(session, thread, now_ns,
           stays ? PrepareSkip(session, thread, context, now_ns - wall.still_since_ns) : 0);
}

void WallSource::ChangePace(Thread& thread) const {
  if (SamplingTimer::Of(thread).is_paused()) Settle(thread);
  State::Of(thread).schedule.Stop();
  Arm(thread);
  if (!SamplingTimer::Of(thread).is_paused() && RelieveLookout(thread, true)) WakePausedThreads();
}

void WallSource::StayPaused(const Session& session, Thread& thread,
                            const ucontext_t& context) const {
  if (!State::Of(thread).is_timer_stopped &&
      !ParkUnlessLookout(session, thread, IsWait(WhatWasInterrupted(context)))) {
    LookForResumeOften(thread);
  }
}

void WallSource::Settle(Thread& thread) const {
  State& wall = State::Of(thread);
  const HookedCall call = wall.call;
  if (!wall.is_skipping() && call.function == nullptr) return;
  WithFileOnOurStack([&](const Session& session) {
    const int64_t now_ns = MonotonicNs();
    // A signal that is only just due is on its way.
    if (!wall.is_skipping() && wall.schedule.SamplesDue(now_ns) < 2) return;
    Due due = TakeUnpausedDue(session, wall, now_ns);
    SetAsideWork(thread, due);
    const int64_t nanoseconds = due.samples * wall.interval_ns();
    if (nanoseconds == 0) return;
    if (wall.is_skipping() &&
        RepeatSample(session.store, wall.place, ValuesOfTime(session.store, nanoseconds),
                     {OwnPid(), thread.tid}))
      return;
    if (call.function != nullptr) Record(session, thread, call.context(), 0, nanoseconds);
  });
}

void WallSource::Retire(Thread& thread) const {
  SamplingTimer::Of(thread).timer().Retire();
  State::Of(thread).run_timer.Retire();
  if (RelieveLookout(thread, false)) WakePausedThreads();
}

void WallSource::SpareSignals(Thread& thread) const { SetRunTimer(thread, false); }

void WallSource::EnterCall(Thread& thread, CallWatch& watch) const {
  State& wall = State::Of(thread);
  // An earlier wait that no hook saw is over by now.
  if (wall.is_skipping()) [[unlikely]]
    EndSkipInCall(thread, watch.call);
  wall.was_call_sampled = false;
  watch.outer = std::exchange(wall.call, watch.call);
  if (watch.kind == CallKind::kFragileWait) {
    ThreadTimer& timer = SamplingTimer::Of(thread).timer();
    wall.is_timer_stopped = true;
    if (timer.exists() && !timer.Rearm(0, 0)) wall.is_timer_stopped = false;
    if (SamplingTimer::Of(thread).is_paused() && RelieveLookout(thread, false)) WakePausedThreads();
  }
}

void WallSource::LeaveCall(Thread& thread, const CallWatch& watch) const {
  State& wall = State::Of(thread);
  // Unless a handler of the host's has ended the call already.
  if (wall.call.function == nullptr) return;
  const HookedCall call = std::exchange(wall.call, watch.outer);
  std::atomic_signal_fence(std::memory_order_seq_cst);
  if (wall.is_skipping() || wall.is_timer_stopped.load(std::memory_order_relaxed)) [[unlikely]]
    EndSkipInCall(thread, call);
}

bool WallSource::WorksUnder(std::span<const sock_filter> program) const {
  return sandbox::Allows(program, SYS_clock_gettime, {CLOCK_MONOTONIC});
}

}  // namespace profrt
