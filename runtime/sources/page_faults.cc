#include "runtime/sources/page_faults.h"

#include <sys/resource.h>

#include <algorithm>
#include <utility>

#include "runtime/accounting/fault_count.h"
#include "runtime/arch/signal_frame.h"
#include "runtime/base/hash.h"
#include "runtime/clock/vdso_clock.h"
#include "runtime/format/cpu_reports.h"
#include "runtime/sample/code_locations.h"
#include "runtime/sample/sampler.h"
#include "runtime/session/file_use.h"
#include "runtime/session/hooking.h"
#include "runtime/signals/host_signals.h"
#include "runtime/sources/cpu_timer.h"
#include "runtime/sources/fault_estimate.h"
#include "runtime/sources/fault_event.h"
#include "runtime/sources/perf_permit.h"
#include "runtime/sources/sampling_timer.h"

namespace profrt {
namespace {

// In ticks: how long until a refused event is tried again, and until huge pages are suspected
// again.
constexpr uint8_t kTicksBetweenTries = 250;
constexpr uint8_t kTicksBetweenSuspicions = 64;
// A thread rests after so many ticks with no fault, which cost about as much as resting and waking.
constexpr uint8_t kQuietTicks = 16;
// It then skips the ticks of so much CPU time, and still reports that time when it is due.
constexpr int64_t kSkippedNs = format::kMaxReportIntervalNs * 4 / 5;
// No processor clears or copies a huge page faster.
constexpr int64_t kMaxBytesPerNs = 32;
// After so many small pages in a row, a burst of huge ones is over.
constexpr uint8_t kSmallPagesAfterBurst = 3;
// A burst of more huge pages than this is a long one.
constexpr uint32_t kShortBurst = 8;

struct State {
  static State& Of(Thread& thread) { return thread.perf_event.As<State>(); }

  FaultEvent event;
  // Has the thread's count as of the last tick, also while there is an event.
  FaultTally tally;

  // A burst of huge pages begins unseen, and what follows the first sign of it tells how to count
  // that part. If it turns out long, up to so many faults before that sign were of huge pages too.
  uint32_t faults_before_burst;
  // If not, a huge page that was sampled stands for its whole period, of which this is the rest.
  uint32_t rest_of_period;
  uint32_t huge_pages;  // Since that sign.
  uint32_t huge_page_kib;

  uint8_t small_pages;  // In a row.
  uint8_t ticks_until_try;
  uint8_t ticks_until_suspicion;
  uint8_t quiet_ticks;  // In a row.
  bool is_skipping;     // Ticks, before the next one.
  bool is_started;      // In this session, and since any pause.
  bool is_refused;      // And counted as that.
  bool is_estimated;    // Since the tally was started.
};

uint64_t Random(const Thread& thread) { return Mix(thread.tid, MonotonicNs()); }

// The events' pages count as memory that the user has locked. The kernel lets them pass the limit
// on that, and would then refuse the host's own io_uring or zero-copy send.
bool LeavesHostRoomToLock(const Thread& thread) {
  // Under a small limit, even a few workers would use it up.
  constexpr uint64_t kLeastLimit = 1 << 20;
  if (Syscall(SYS_geteuid) == 0) return true;
  rlimit limit = {};
  Syscall(SYS_prlimit64, 0, RLIMIT_MEMLOCK, nullptr, &limit);
  return limit.rlim_cur >= kLeastLimit &&
         (thread.slot + 1) * FaultEvent::kLockedPages * PageSize() <= limit.rlim_cur / 4;
}

// The timer keeps its period, so a sandbox that forbids changing it again cannot leave it slow.
void SkipTicks(Thread& thread, bool is_skipping) {
  if (SamplingTimer::Of(thread).timer().Restart(WantedTimer(thread, TimerSetting::kThreadCpu),
                                                is_skipping ? kSkippedNs : 0)) {
    State::Of(thread).is_skipping = is_skipping;
  }
}

// Returns 0 or an errno value. After a refusal the earlier run goes on.
int OpenEvent(const Session& session, Thread& thread, const FaultRun& run) {
  FaultEvent& event = State::Of(thread).event;
  const int signo = signals::SamplingSignal();
  int error = signo == 0 ? EAGAIN : PrepareForPerfEvent(session, FaultEvent::MaxSignals(run));
  if (error == 0 && !LeavesHostRoomToLock(thread)) error = ENOMEM;
  if (error == 0) error = event.Open(thread.tid, signo, run);
  if (!MayKeepPerfEvent(signo)) event.Close();
  return error;
}

void BeginRun(const Session& session, Thread& thread, const FaultRun& run) {
  State& state = State::Of(thread);
  const int error = OpenEvent(session, thread, run);
  if (error != 0) state.event.Close();
  if (error == 0 && state.is_skipping) SkipTicks(thread, false);
  state.small_pages = 0;
  state.is_estimated = error != 0;
  if (error == 0) return;
  state.ticks_until_try = kTicksBetweenTries;
  if (!std::exchange(state.is_refused, true))
    session.store.CountRefusal(format::kFastClockRefused, error);
}

void BeginFirstRun(const Session& session, Thread& thread) {
  State::Of(thread).faults_before_burst = State::Of(thread).rest_of_period = 0;
  BeginRun(session, thread, FaultRun::First(session.store.fault_period(), Random(thread)));
}

void BeginNextRun(const Session& session, Thread& thread) {
  const FaultRun& last = State::Of(thread).event.run();
  if (last.is_at_rest()) return BeginFirstRun(session, thread);
  BeginRun(session, thread,
           last.is_of_huge_pages()
               ? FaultRun::OfHugePages(false)
               : FaultRun::Next(session.store.fault_period(), SampleCount(thread), Random(thread)));
}

// Only the thread itself can open its events and read its count.
void Start(const Session& session, Thread& thread) {
  State& state = State::Of(thread);
  state.is_started = true;
  BeginFirstRun(session, thread);
  state.tally.Start(ThreadFaults());
}

void SuspectHugePages(const Session& session, Thread& thread, int64_t faults_before) {
  State::Of(thread).faults_before_burst = faults_before;
  State::Of(thread).huge_pages = 0;
  BeginRun(session, thread, FaultRun::OfHugePages(true));
}

void Record(const Session& session, Thread& thread, const ucontext_t& context,
            const SampledFault& fault, uint64_t faults) {
  RecordValues(session, thread, context, {faults, faults * fault.bytes}, fault.state,
               Origin::kSampled);
}

void SampleAmongHugePages(const Session& session, Thread& thread, const ucontext_t& context,
                          const SampledFault& fault) {
  State& state = State::Of(thread);
  const bool is_huge = fault.bytes > PageSize();
  uint32_t missed = 0;
  if (!is_huge) {
    const uint64_t rest = std::exchange(state.rest_of_period, 0);
    if (rest != 0 && state.huge_pages <= kShortBurst) {
      static_cast<void>(ImputeToLastStack(session, thread, {rest, rest * state.huge_page_kib << 10},
                                          Origin::kSampled));
    }
    state.faults_before_burst = 0;
  } else if (++state.huge_pages > kShortBurst) {
    // Some of them may have been small, so no more are counted than the burst goes on to show.
    const auto most = static_cast<uint32_t>(session.tick_ns * kMaxBytesPerNs / fault.bytes);
    state.faults_before_burst = std::min(state.faults_before_burst, most);
    missed = std::min(state.faults_before_burst, 1U);
    state.faults_before_burst -= missed;
  }
  Record(session, thread, context, fault, state.event.run().weight + missed);
  state.small_pages = is_huge ? 0 : state.small_pages + 1;
  if (is_huge) state.ticks_until_suspicion = 0;
  // A fault that each signal cuts short must not be sampled each time.
  if (!fault.has_ended || state.small_pages == kSmallPagesAfterBurst)
    BeginFirstRun(session, thread);
}

void SampleFault(const Session& session, Thread& thread, const ucontext_t& context) {
  State& state = State::Of(thread);
  const uintptr_t pc = ProgramCounter(context);
  const std::optional<SampledFault> fault = state.event.Take(pc);
  if (!fault || IsOwnCode(pc)) return;
  const FaultRun run = state.event.run();
  if (run.is_of_huge_pages()) return SampleAmongHugePages(session, thread, context, *fault);
  if (fault->bytes == PageSize() || !fault->has_ended) {
    Record(session, thread, context, *fault, run.weight);
    if (!fault->has_ended || run.is_at_rest()) BeginNextRun(session, thread);
    return;
  }
  const int64_t since_tick = state.tally.Growth(ThreadFaults());
  Record(session, thread, context, *fault, 1);
  state.rest_of_period = run.weight - 1;
  state.huge_page_kib = fault->bytes >> 10;
  SuspectHugePages(session, thread, std::clamp<int64_t>(since_tick - 1, 0, run.weight - 1));
}

// A tick that falls in one of only a few faults has likely met a slow one.
void LookForHugePages(const Session& session, Thread& thread, const ucontext_t& context,
                      int64_t faults) {
  constexpr int64_t kSlowFaultNs = 25'000;
  State& state = State::Of(thread);
  if (state.ticks_until_suspicion != 0) {
    --state.ticks_until_suspicion;
  } else if (faults != 0 && IsAfterFault(context) && faults * kSlowFaultNs <= session.tick_ns &&
             state.event.run().is_ordinary()) {
    state.ticks_until_suspicion = kTicksBetweenSuspicions;
    SuspectHugePages(session, thread, faults);
  }
}

// A sandbox may refuse the event that it would wake with. Where calls pass our hooks by, ticks are
// what finds new threads.
bool MayRest() { return !sandbox::IsActive() && !MayMissCalls(); }

// A burst of huge pages is counted only as it ends, so a thread does not rest within one.
void RestIfQuiet(const Session& session, Thread& thread, int64_t faults) {
  State& state = State::Of(thread);
  if (!MayRest()) return;
  state.quiet_ticks = faults == 0 && state.event.run().is_ordinary() ? state.quiet_ticks + 1 : 0;
  if (state.quiet_ticks == kQuietTicks) {
    state.quiet_ticks = 0;
    static_cast<void>(OpenEvent(session, thread, FaultRun::AtRest()));
  }
  if (!state.event.is_open() || !state.event.run().is_at_rest()) return;
  state.ticks_until_suspicion = 0;
  SkipTicks(thread, true);
}

void Tick(const Session& session, Thread& thread, const ucontext_t& context, int64_t ticks) {
  State& state = State::Of(thread);
  cpu_reporter.NoteSampled(session.store, ticks * session.tick_ns, thread_registry.size());
  if (!state.is_started) return Start(session, thread);
  const int64_t count = ThreadFaults();
  const int64_t faults = state.tally.Growth(count);
  // The process's count is a sum over all its threads.
  if (faults != 0 && Mix(thread.tid, count) % (1 + thread_registry.size() / 16) == 0)
    ReportFaults(session);
  if (state.is_estimated) {
    EstimateAtTick(session, thread, context, state.tally, count, ticks);
    if (--state.ticks_until_try != 0) return;
    BeginFirstRun(session, thread);
    if (state.event.is_open()) SettleEstimate(session, thread, state.tally);
    return;
  }
  state.tally.Start(count);
  if (!state.event.is_open()) return BeginFirstRun(session, thread);
  LookForHugePages(session, thread, context, faults);
  RestIfQuiet(session, thread, faults);
}

}  // namespace

void PageFaultSource::Reset(Thread& thread) const {
  kCpuTimerSource.Reset(thread);
  State& state = State::Of(thread);
  state.event.Reset();
  state.ticks_until_suspicion = state.quiet_ticks = 0;
  state.is_started = state.is_refused = state.is_skipping = false;
}

// Any other thread starts at its next tick.
void PageFaultSource::Arm(Thread& thread) const {
  State& state = State::Of(thread);
  kCpuTimerSource.Arm(thread);
  if (state.event.signo() != signals::SamplingSignal() || !IsProfiling()) state.event.Close();
  if (!IsProfiling()) {
    state.is_started = state.is_refused = false;
    return StopFaultCount();
  }
  WithFile([&](const Session& session) {
    StartFaultCount(session);
    if (&thread != current_thread || SamplingTimer::Of(thread).is_paused()) return;
    if (SamplingTimer::Of(thread).refusal()) return state.event.Close();
    if (!state.is_started && IsCallingThread(thread)) Start(session, thread);
  });
}

bool PageFaultSource::Claims(Thread& thread, int signo, const siginfo_t& info) const {
  FaultEvent& event = State::Of(thread).event;
  if (SlotOfTimer(info)) return true;
  if (!event.was_opened()) return false;
  if (signo == SIGIO) {
    if (!IsQueueOverflow(info)) return false;
    event.Close();
    return true;
  }
  // One from an earlier run may name another descriptor.
  return signo == event.signo() && (info.si_code == POLL_IN || info.si_code == POLL_HUP) &&
         (info.si_fd == event.fd() || signo == signals::SamplingSignal());
}

void PageFaultSource::Sample(const Session& session, Thread& thread, const siginfo_t& info,
                             const ucontext_t& context) const {
  const ucontext_t& interrupted = signals::BelowUnstartedHandlers(context);
  if (SlotOfTimer(info)) {
    const bool has_skipped = std::exchange(State::Of(thread).is_skipping, false);
    const int64_t skipped = has_skipped ? kSkippedNs / session.tick_ns : 0;
    Tick(session, thread, interrupted, 1 + skipped + info.si_overrun);
  } else {
    SampleFault(session, thread, interrupted);
  }
  const FaultEvent& event = State::Of(thread).event;
  if (event.is_open() && event.HasFinishedRun()) BeginNextRun(session, thread);
}

void PageFaultSource::ChangePace(Thread& thread) const {
  kCpuTimerSource.ChangePace(thread);
  State& state = State::Of(thread);
  FollowPauseInFaultCount(SessionHolder::session(), SamplingTimer::Of(thread).is_paused(),
                          state.event.is_open());
  state.event.Close();
  state.is_started = state.is_skipping = false;
  Arm(thread);
}

void PageFaultSource::Settle(Thread& thread) const {
  if (&thread != current_thread || SamplingTimer::Of(thread).is_paused()) return;
  WithFileOnOurStack([&](const Session& session) {
    if (session.store.IsPaused()) return;
    State& state = State::Of(thread);
    if (state.is_started && state.is_estimated) SettleEstimate(session, thread, state.tally);
    ReportFaults(session);
  });
}

void PageFaultSource::Retire(Thread& thread) const {
  kCpuTimerSource.Retire(thread);
  State::Of(thread).event.Close();
}

// The next tick opens it again, if there is room for its signals.
void PageFaultSource::SpareSignals(Thread& thread) const { State::Of(thread).event.Close(); }

}  // namespace profrt
