#include "runtime/sources/perf_event.h"

#include <sys/resource.h>

#include <algorithm>
#include <utility>

#include "runtime/accounting/owed_time.h"
#include "runtime/base/hash.h"
#include "runtime/base/placement.h"
#include "runtime/clock/task_clock_event.h"
#include "runtime/clock/tick_audit.h"
#include "runtime/clock/vdso_clock.h"
#include "runtime/sample/sampler.h"
#include "runtime/session/file_use.h"
#include "runtime/signals/host_signals.h"
#include "runtime/sources/perf_permit.h"
#include "runtime/sources/sampling_timer.h"
#include "runtime/sources/tick_counting.h"

namespace profrt {
namespace {

// A thread is audited at this sample, and then halfway between those that make the other checks,
// unless it has been moved.
constexpr uint32_t kFirstAudit = 4;
// A moved thread's event gets a new period this often, so that one in step with the work has little
// weight.
constexpr uint32_t kSamplesPerPeriod = 8;

// In calls. Brief threads pay nothing, and busy ones next to nothing.
constexpr int32_t kFirstGap = 2;
constexpr int64_t kBetweenLooksNs = 2'000'000;
constexpr int64_t kBetweenAuditsNs = 20'000'000;
// A call that took less did not sleep.
constexpr int64_t kMinSleepNs = 100'000;

// In timer periods. Few threads keep making calls at which the scheduler looks, and on a crowded
// machine it is just those that ticks miss. So they need less of a gap to be moved.
constexpr int64_t kMaxGapAtSchedulingPoint = 2;

struct State {
  static State& Of(Thread& thread) { return thread.perf_event.As<State>(); }

  TaskClockEvent event;
  TickAudit audit;
  // Owed when the event was opened, for its first sample to stand for.
  int64_t carried_ns;
};

// At the calling thread's hooked calls.
struct Looks {
  int32_t gap;
  int64_t last_ns;
  int64_t last_audit_ns;
};
constinit thread_local Looks looks = {};

bool IsAboveTickRate(const Session& session) { return session.store.period_ns() < session.tick_ns; }

// Counting resumes `prepaid_ns` of CPU time from now.
void OpenEvent(const Session& session, Thread& thread, int64_t period_ns, int64_t prepaid_ns) {
  TaskClockEvent& event = State::Of(thread).event;
  const int signo = signals::SamplingSignal();
  if (signo == 0 || event.has_given_up()) return;
  int error = PrepareForPerfEvent(session, 1);
  if (error == 0) error = event.Open(thread.tid, signo, period_ns, prepaid_ns);
  if (error != 0) {
    event.GiveUp();
    if (IsAboveTickRate(session)) session.store.CountRefusal(format::kFastClockRefused, error);
  }
  if (!MayKeepPerfEvent(signo)) event.Close();
}

// Returns what the thread was owed at the last tick or switch, or 0 if that is unknown. Reading the
// clock itself would make the scheduler look, and on a crowded machine take the processor away in
// the middle of a sample.
int64_t Audit(const Session& session, Thread& thread) {
  rusage usage = {};
  const int64_t ticked_ns = ReadClock(ThreadTickClock(thread.tid));
  if (ticked_ns < 0 || Syscall(SYS_getrusage, RUSAGE_THREAD, &usage) != 0) return 0;
  const int64_t exact_ns = format::UsedNs(usage);
  State::Of(thread).audit.NoteClocks({MonotonicNs(), exact_ns, ticked_ns, usage.ru_nvcsw},
                                     session.tick_ns);
  return BalanceOf(thread).Owed(exact_ns);
}

void OpenOrCloseEvent(const Session& session, Thread& thread, int64_t owed_ns) {
  TaskClockEvent& event = State::Of(thread).event;
  TickAudit& audit = State::Of(thread).audit;
  const int64_t period_ns = session.store.period_ns();
  if (!IsAboveTickRate(session) && !audit.is_unfair()) return event.Close();
  if (event.has_given_up() || (event.is_open() && IsAboveTickRate(session))) return;
  // The timer's count is ignored while there is an event, and the event's lags by half a period.
  int64_t prepaid_ns = event.is_open() ? -event.Owed(0) : -(owed_ns + period_ns / 2);
  const bool is_new = !event.is_open();
  if (is_new) {
    State::Of(thread).carried_ns = std::max<int64_t>(-prepaid_ns, 0);
    prepaid_ns = std::max<int64_t>(prepaid_ns, 0);
  }
  // Work can fall into step with the event too, whose interrupts are chances to preempt it. With no
  // descriptor, only a new event can have a new period.
  const auto jitter_ns = static_cast<int64_t>(Mix(thread.tid, MonotonicNs()) % (period_ns / 2));
  event.Close();
  OpenEvent(session, thread, IsAboveTickRate(session) ? period_ns : period_ns * 3 / 4 + jitter_ns,
            prepaid_ns);
  if (is_new && event.is_open()) BalanceOf(thread).ForgetLag();
}

void AuditInCall(Thread& thread, const CallWatch& watch) {
  TaskClockEvent& event = State::Of(thread).event;
  TickAudit& audit = State::Of(thread).audit;
  int64_t owed_ns = 0;
  bool is_overdue = false;
  {
    const SessionUse session;
    if (!session || SamplingTimer::Of(thread).refusal() || !IsCallingThread(thread)) return;
    owed_ns = Audit(*session, thread);
    const int64_t timer_ns = session->cpu_timer_period_ns();
    is_overdue = owed_ns >= kMaxFairGap * timer_ns;
    // A lag that earlier bursts have left is no sign that ticks miss the thread now.
    const int64_t missed_ns = owed_ns - std::max<int64_t>(BalanceOf(thread).lag_ns(), 0);
    if (watch.kind == CallKind::kSchedulingPoint &&
        missed_ns >= kMaxGapAtSchedulingPoint * timer_ns && !event.is_open()) {
      audit.NoteLongGap(session->tick_ns);
    }
  }
  const bool needs_event = !event.is_open() && !event.has_given_up();
  if (!audit.is_unfair() || (!is_overdue && !needs_event)) return;
  WithFileOnOurStack([&](const Session& session) {
    if (needs_event) return OpenOrCloseEvent(session, thread, owed_ns);
    // Time in the kernel, and all time where there is no event, is seen nowhere but at this call.
    const int64_t timer_ns = session.cpu_timer_period_ns();
    if (event.is_open()) {
      owed_ns = BalanceOf(thread).LessAdvance(event.TakeOnTick(timer_ns, false));
      BalanceOf(thread).Charge(owed_ns);
    } else {
      owed_ns -= owed_ns % timer_ns;
      BalanceOf(thread).PayInAdvance(owed_ns);
    }
    if (owed_ns == 0) return;
    RecordSample(session, thread, watch.call.context(), owed_ns, format::kEmptyText,
                 Origin::kOverdue);
  });
}

// Deals with a signal that reports a full queue, and says whether it was one.
bool TakeQueueOverflow(TaskClockEvent& event, const siginfo_t& info) {
  if (!event.was_opened() || !IsQueueOverflow(info)) return false;
  if (event.is_open()) {
    WithFile([](const Session& session) {
      if (IsAboveTickRate(session)) session.store.CountRefusal(format::kFastClockRefused, EAGAIN);
    });
  }
  event.GiveUp();
  return true;
}

}  // namespace

PROFRT_FORK_PATH void PerfEventSource::Reset(Thread& thread) const {
  State::Of(thread).event.Reset();
  State::Of(thread).audit = {};
  State::Of(thread).carried_ns = 0;
}

// Only the thread itself opens one, at its next sample or audit.
PROFRT_FORK_PATH void PerfEventSource::Arm(Thread& thread) const {
  TaskClockEvent& event = State::Of(thread).event;
  if (event.is_open() && (!IsProfiling() || !event.Sends(signals::SamplingSignal()))) event.Close();
}

bool PerfEventSource::Claims(Thread& thread, int signo, const siginfo_t& info) const {
  TaskClockEvent& event = State::Of(thread).event;
  return signo == SIGIO ? TakeQueueOverflow(event, info) : event.Sent(signo, info);
}

void PerfEventSource::Sample(const Session& session, Thread& thread, const siginfo_t&,
                             const ucontext_t& context) const {
  State& state = State::Of(thread);
  // A signal may outlast its event.
  const int64_t carried_ns =
      BalanceOf(thread).LessAdvance(state.event.is_open() ? std::exchange(state.carried_ns, 0) : 0);
  Weight weight = {BalanceOf(thread).LessAdvance(state.event.TakeOnEvent()), Origin::kSampled};
  const bool is_overdue = carried_ns >= kMaxGapAtSchedulingPoint * session.cpu_timer_period_ns();
  if (is_overdue) {
    weight.overdue_ns = carried_ns;
  } else {
    weight.nanoseconds += carried_ns;
  }
  RecordAndAudit(session, thread, signals::BelowUnstartedHandlers(context), weight,
                 format::kEmptyText);
}

// It is opened again, if need be, once the thread is sampled.
void PerfEventSource::ChangePace(Thread& thread) const { State::Of(thread).event.Close(); }

void PerfEventSource::Retire(Thread& thread) const { State::Of(thread).event.GiveUp(); }

void PerfEventSource::EnterCall(Thread& thread, CallWatch& watch) const {
  if (SamplingTimer::Of(thread).is_paused()) return;
  // A host expects reading a clock to take next to no stack, and a fiber's may be tiny.
  constexpr uintptr_t kRoomForAudit = 2048;
  const bool has_room =
      watch.kind != CallKind::kSchedulingPoint ||
      thread.stack.Contains(reinterpret_cast<uintptr_t>(watch.call.frame) - kRoomForAudit);
  if (looks.gap != 0 && has_room) watch.start_ns = MonotonicNs();
  if (looks.gap == 0) looks.gap = kFirstGap;
  calls_until_watched = looks.gap;
}

void PerfEventSource::LeaveCall(Thread& thread, const CallWatch& watch) const {
  if (watch.start_ns <= 0 || SamplingTimer::Of(thread).is_paused()) return;
  TickAudit& audit = State::Of(thread).audit;
  const int64_t now_ns = MonotonicNs();
  if (watch.kind != CallKind::kSchedulingPoint && now_ns - watch.start_ns >= kMinSleepNs)
    audit.NoteWake(now_ns, SessionHolder::session().tick_ns);
  const bool is_early = now_ns - std::exchange(looks.last_ns, now_ns) < kBetweenLooksNs;
  looks.gap = std::clamp(is_early ? looks.gap * 2 : looks.gap / 2, 1, kMaxUnwatchedCalls);
  // A loop must not have the same one of its calls looked at each time.
  calls_until_watched = looks.gap / 2 + static_cast<int32_t>(now_ns / 64 % looks.gap);
  if (looks.last_audit_ns == 0) looks.last_audit_ns = now_ns;
  const bool may_be_missed = watch.kind == CallKind::kSchedulingPoint && !audit.is_unfair();
  const int64_t pause_ns = may_be_missed ? 2 * kBetweenLooksNs : kBetweenAuditsNs;
  if (now_ns - looks.last_audit_ns < pause_ns && !audit.has_news()) return;
  looks.last_audit_ns = now_ns;
  AuditInCall(thread, watch);
}

// It is opened again, unless there is then no room for its signals.
void PerfEventSource::SpareSignals(Thread& thread) const { State::Of(thread).event.Close(); }

void PerfEventSource::LimitPeriod(Period& period, int64_t tick_ns, bool has_unseen_filter) const {
  if (period.nanoseconds >= tick_ns) return;
  const int error = has_unseen_filter ? EPERM : TaskClockEvent::Check(period.nanoseconds);
  if (error != 0) period = {tick_ns, error};
}

[[gnu::hot]] Weight WeighTick(const Session& session, Thread& thread, int64_t reported_ns,
                              bool is_from_kernel) {
  State& state = State::Of(thread);
  CpuBalance& balance = BalanceOf(thread);
  const int64_t timer_ns = session.cpu_timer_period_ns();
  const Origin origin = state.audit.is_unfair() ? Origin::kUnfairTick : Origin::kSampled;
  if (state.event.is_open()) {
    return {balance.LessAdvance(state.event.TakeOnTick(timer_ns, is_from_kernel)),
            is_from_kernel ? origin : Origin::kOverdue};
  }
  CpuBalance::Tick tick = {reported_ns, is_from_kernel ? reported_ns : timer_ns, false};
  if (SamplingTimer::Of(thread).timer().counts_ticks()) CompleteTick(thread, timer_ns, tick);
  const CpuBalance::Shares shares = balance.Weigh(tick, timer_ns);
  // The ticks counted so far reach past the present, by half a tick on average. Counting that time
  // again would overstate brief threads.
  if (IsAboveTickRate(session)) OpenOrCloseEvent(session, thread, balance.lag_ns() - timer_ns / 2);
  return {shares.sampled_ns, origin, shares.overdue_ns};
}

[[gnu::hot]] void RecordAndAudit(const Session& session, Thread& thread, const ucontext_t& context,
                                 Weight weight, format::FixedString state) {
  if (weight.nanoseconds + weight.overdue_ns == 0) return;
  BalanceOf(thread).Charge(weight.nanoseconds + weight.overdue_ns);
  if (weight.nanoseconds == 0) [[unlikely]]
    weight = {weight.overdue_ns, Origin::kOverdue};
  const SamplePlace place =
      RecordSample(session, thread, context, weight.nanoseconds, state, weight.origin);
  if (weight.overdue_ns != 0) [[unlikely]]
    AddOverdueTime(session, thread, place, weight.overdue_ns);

  TaskClockEvent& event = State::Of(thread).event;
  TickAudit& audit = State::Of(thread).audit;
  if (audit.mostly_sleeps() && !event.is_open())
    audit.NoteSample(ReadClock(CLOCK_MONOTONIC_COARSE), session.tick_ns);
  const bool is_moved = event.is_open() && !IsAboveTickRate(session);
  const uint32_t count = SampleCount(thread);
  const uint32_t pace = is_moved ? kSamplesPerPeriod : kSamplesPerCheck;
  const bool is_turn =
      count == kFirstAudit || (count > kFirstAudit && (count + kSamplesPerCheck / 2) % pace == 1);
  const bool is_overdue = weight.overdue_ns != 0 || weight.origin == Origin::kOverdue;
  if (is_turn || audit.has_news() || is_overdue) [[unlikely]] {
    OpenOrCloseEvent(session, thread, Audit(session, thread));
    CountTicks(thread,
               audit.works_in_bursts() && (!IsAboveTickRate(session) || event.has_given_up()));
  }
}

}  // namespace profrt
