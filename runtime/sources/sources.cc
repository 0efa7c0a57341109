#include "runtime/sources/sources.h"

#include <algorithm>
#include <array>

#include "runtime/base/placement.h"
#include "runtime/clock/signal_quota.h"
#include "runtime/clock/vdso_clock.h"
#include "runtime/sample/sampler.h"
#include "runtime/session/file_use.h"
#include "runtime/sources/cpu_timer.h"
#include "runtime/sources/page_faults.h"
#include "runtime/sources/perf_event.h"
#include "runtime/sources/sampling_timer.h"
#include "runtime/sources/wall.h"

namespace profrt {
namespace {

constexpr std::array<const EventSource*, 2> kCpuSources = {&kCpuTimerSource, &kPerfEventSource};
constexpr std::array<const EventSource*, 1> kWallSources = {&kWallSource};
constexpr std::array<const EventSource*, 1> kFaultSources = {&kPageFaultSource};

// As some thread of this process, or of its parent, last found.
PROFRT_CHILD_PAGE constinit std::atomic<bool> was_run_paused = false;

constexpr ModeSources SourcesOf(format::Mode mode) {
  if (mode == format::Mode::kWall)
    return {.sources = kWallSources, .cuts_waits = true, .counts_cpu_time = false};
  if (mode == format::Mode::kFaults)
    return {.sources = kFaultSources, .cuts_waits = false, .counts_cpu_time = false};
  return {.sources = kCpuSources, .cuts_waits = false, .counts_cpu_time = true};
}

constinit std::atomic<int64_t> last_surrender_ns = 0;

void SpareSignalsOf(Thread& thread) {
  for (const EventSource* source : current_mode.sources) source->SpareSignals(thread);
}

// `profrt pause` only sets a word in the file, since it can signal no process of the tree. Each
// thread finds that word at its next signal, and slows its own timer until it finds it clear.
[[gnu::noinline]] void FollowPause(const Session& session, Thread& thread) {
  SamplingTimer& timer = SamplingTimer::Of(thread);
  cpu_reporter.NotePaused(session.store, timer.Slowed(session.store.period_ns()),
                          thread_registry.size());
  const bool is_paused = session.store.IsPaused();
  if (is_paused == timer.is_paused()) return;
  timer.set_paused(is_paused);
  was_run_paused = is_paused;
  calls_until_watched = 0;
  // Nothing is owed for the pause.
  BalanceOf(thread).Stop();
  TrackOwedTime(thread, false);
  for (const EventSource* source : current_mode.sources) source->ChangePace(thread);
}

// Most brief threads and children of a paused run then end with no signal.
[[gnu::noinline]] void BeginPausedIfRunIs(Thread& thread) {
  WithFile([&](const Session& session) {
    was_run_paused = session.store.IsPaused();
    SamplingTimer::Of(thread).set_paused(was_run_paused);
  });
}

}  // namespace

PROFRT_CHILD_PAGE constinit ModeSources current_mode = SourcesOf(format::Mode::kWall);

void ChooseMode(format::Mode mode) { current_mode = SourcesOf(mode); }

PROFRT_FORK_PATH void ResetSources(Thread& thread, bool is_new) {
  ResetSamples(thread);
  for (const EventSource* source : current_mode.sources) source->Reset(thread);
  if (was_run_paused.load(std::memory_order_relaxed)) [[unlikely]]
    BeginPausedIfRunIs(thread);
  BalanceOf(thread).Stop();
  TrackOwedTime(thread, is_new);
}

PROFRT_FORK_PATH void ArmSources(Thread& thread) {
  TrackOwedTime(thread, false);
  for (const EventSource* source : current_mode.sources) source->Arm(thread);
}

void ArmAllThreads() {
  thread_registry.ForEach([](Thread& thread, pid_t) { ArmSources(thread); });
}

[[gnu::hot]] const EventSource* ClaimingSource(Thread& thread, int signo, const siginfo_t& info) {
  for (const EventSource* source : current_mode.sources) {
    if (source->Claims(thread, signo, info)) return source;
  }
  return nullptr;
}

[[gnu::hot]] void SampleOrStayPaused(const EventSource& source, const Session& session,
                                     Thread& thread, const siginfo_t& info,
                                     const ucontext_t& context) {
  if (!session.store.IsPaused() && !SamplingTimer::Of(thread).is_paused()) [[likely]]
    return source.Sample(session, thread, info, context);
  FollowPause(session, thread);
  if (SamplingTimer::Of(thread).is_paused()) source.StayPaused(session, thread, context);
}

void LookForResume(Thread& thread) {
  if (!SamplingTimer::Of(thread).IsPausedLookDue(TimeOfDayNs()) || !IsCallingThread(thread)) return;
  WithFileOnOurStack([&](const Session& session) {
    if (!session.store.IsPaused() && SamplingTimer::Of(thread).is_paused())
      FollowPause(session, thread);
  });
}

PROFRT_FORK_PATH void SettleSources(Thread& thread, pid_t tid, Ending ending) {
  if (!IsProfiling()) return;
  for (const EventSource* source : current_mode.sources) source->Settle(thread);
  if (SamplingTimer::Of(thread).is_paused()) return;
  SettleOwedTime(thread, tid, ending, SamplingTimer::Of(thread).refusal());
}

PROFRT_FORK_PATH void SettleAllThreads(Ending ending) {
  if (!IsProfiling()) return;
  thread_registry.ForEach([&](Thread& thread, pid_t tid) {
    SettleSources(thread, tid, &thread == current_thread ? ending : Ending::kSamplingStops);
  });
}

void RetireSources(Thread& thread) {
  for (const EventSource* source : current_mode.sources) source->Retire(thread);
}

Period GrantPeriod(int64_t asked_ns, int64_t tick_ns, bool has_unseen_filter) {
  Period period = {asked_ns};
  for (const EventSource* source : current_mode.sources)
    source->LimitPeriod(period, tick_ns, has_unseen_filter);
  return period;
}

bool CanSampleUnder(std::span<const sock_filter> program) {
  return sandbox::Allows(program, SYS_rt_sigreturn, {}) &&
         std::ranges::all_of(current_mode.sources, [&](const EventSource* source) {
           return source->WorksUnder(program);
         });
}

void StopSourcesForSandbox() {
  SamplingTimer::ForbidAll();
  current_mode.cuts_waits = false;
}

void SpareAllSignals() {
  thread_registry.ForEach([](Thread& thread, pid_t) { SpareSignalsOf(thread); });
}

void ObeySignalQuota() {
  ReadSignalQuota();
  if (!IsSignalQuotaSmall()) return;
  SpareAllSignals();
  while (!HasSignalsToSpare(thread_registry.size(), 0) && SurrenderOneTimer()) {
  }
  AwaitBriefly([] {
    return !MaySurrenderedSignalBeQueued() || HasSignalsToSpare(thread_registry.size(), 0);
  });
}

bool SurrenderOneTimer() {
  const auto gives = [](Thread& thread) {
    if (!SamplingTimer::Of(thread).Surrender()) return false;
    SpareSignalsOf(thread);
    last_surrender_ns = ReadClock(CLOCK_MONOTONIC);
    return true;
  };
  bool is_done = false;
  thread_registry.ForEach([&](Thread& thread, pid_t) {
    is_done = is_done || (&thread != current_thread && gives(thread));
  });
  return is_done || (current_thread != nullptr && gives(*current_thread));
}

bool MaySurrenderedSignalBeQueued() {
  // Time for a thread to get a processor, also on a crowded machine.
  constexpr int64_t kPatienceNs = 250'000'000;
  const int64_t last_ns = last_surrender_ns;
  const int64_t since_ns = ReadClock(CLOCK_MONOTONIC) - last_ns;
  return last_ns > 0 && since_ns >= 0 && since_ns < kPatienceNs;
}

}  // namespace profrt
