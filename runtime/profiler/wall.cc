#include "runtime/profiler/wall.h"

#include <sys/resource.h>

#include <algorithm>
#include <optional>
#include <utility>

#include "runtime/base/hash.h"
#include "runtime/profiler/file_use.h"
#include "runtime/profiler/sampler.h"
#include "runtime/signals/frame_x86_64.h"
#include "runtime/signals/restart.h"
#include "runtime/unwind/registers_x86_64.h"

namespace profrt {
namespace {

using signals::Interrupted;

constexpr uint32_t kSamplesPerInterval = 8;
// Later than this, a signal was kept waiting.
constexpr int64_t kDeliveryNs = 25'000;
// What a woken thread uses between reading its clock and reading it at the next wake.
constexpr int64_t kCostOfWakeNs = 50'000;
// With this many threads, waking those that wait is worth avoiding at once.
constexpr int64_t kCrowd = 8;

int64_t ThreadCount() { return static_cast<int64_t>(process.threads.size()); }

// How far a live profile may lag behind a waiting thread, and what SIGKILL can lose of its wait.
int64_t MaxSkipNs() { return std::min(64'000'000 * (1 + ThreadCount() / 128), kNanosPerSecond); }

struct Due {
  int64_t samples;
  int64_t late_ns;  // Since the first that was not skipped.
};

// Takes the samples up to `now_ns`. An exiting thread may be taking them too.
Due TakeDue(WallState& wall, int64_t now_ns) {
  int64_t from_ns = wall.counted_until_ns;
  const int64_t samples = from_ns != 0 ? (now_ns - from_ns) / wall.interval_ns : 0;
  if (samples <= 0 || !wall.counted_until_ns.compare_exchange_strong(
                          from_ns, from_ns + samples * wall.interval_ns)) {
    return {};
  }
  return {samples, now_ns - from_ns - (1 + wall.skipped) * wall.interval_ns};
}

bool Rearm(Thread& thread, int64_t interval_ns, int64_t skipped) {
  WallState& wall = thread.wall;
  if (!thread.timer.Rearm(wall.counted_until_ns + (1 + skipped) * interval_ns, interval_ns))
    return false;
  wall.interval_ns = interval_ns;
  wall.skipped = skipped;
  return true;
}

int64_t TakeSleeps(WallState& wall, int64_t now_ns, int64_t samples) {
  rusage usage = {};
  if (Syscall(SYS_getrusage, RUSAGE_THREAD, &usage) != 0) return 0;
  return wall.sleeps.Take({now_ns, Ledger::UsedNs(usage), usage.ru_nvcsw}, samples,
                          wall.interval_ns);
}

// How many of the samples found the thread blocked.
int64_t CountBlocked(WallState& wall, Interrupted what, int64_t now_ns, Due due) {
  const bool was_waiting = what == Interrupted::kFailedCall || what == Interrupted::kRestartingCall;
  if (!was_waiting && due.late_ns <= kDeliveryNs) return 0;
  if (what == Interrupted::kFinishedCall) return TakeSleeps(wall, now_ns, due.samples);
  // Late in its own code, it was waiting for a processor.
  wall.sleeps.Explain(due.samples * wall.interval_ns);
  return was_waiting ? due.samples : 0;
}

SamplePlace Record(const Session& session, Thread& thread, const ucontext_t& context,
                   int64_t samples, int64_t blocked) {
  const int64_t interval_ns = thread.wall.interval_ns;
  if (samples > blocked) {
    RecordSample(session, thread, context, (samples - blocked) * interval_ns, format::kRunningText);
  }
  if (blocked == 0) return {};
  return RecordSample(session, thread, context, blocked * interval_ns, format::kBlockedText);
}

bool RepeatWait(const Session& session, WallState& wall, int64_t samples) {
  if (!RepeatSample(session, wall.place, samples * wall.interval_ns)) return false;
  wall.sleeps.Explain(samples * wall.interval_ns);
  return true;
}

// How long to leave a thread alone that has been waiting at the same place for `still_ns`.
int64_t QuietNs(WallState& wall, const ucontext_t& context, int64_t still_ns) {
  const bool is_hooked = wall.call != nullptr;
  const int64_t timeout_ns = signals::WhatWasInterrupted(context) == Interrupted::kRestartingCall
                                 ? signals::RestartingTimeoutNs(context)
                                 : 0;
  // Any timeout runs out in the end if the gaps keep doubling.
  if (timeout_ns == signals::kUnknownTimeout) return still_ns;
  // The kernel's coarse timers may be an eighth late, and two ticks.
  if (timeout_ns != 0 && (is_hooked || still_ns >= timeout_ns / 8))
    return timeout_ns + timeout_ns / 8 + 2 * process.session.tick_ns;
  if (is_hooked) {
    const bool is_same_call = std::exchange(wall.was_call_sampled, true);
    return is_same_call || ThreadCount() >= kCrowd ? MaxSkipNs() : 0;
  }
  if (ThreadCount() < kCrowd) return 0;
  const int64_t cpu_ns = ReadClock(CLOCK_THREAD_CPUTIME_ID);
  if (cpu_ns - std::exchange(wall.cpu_ns, cpu_ns) > kCostOfWakeNs) return 0;
  return std::min({still_ns / 8, wall.interval_ns * ThreadCount() / 4, MaxSkipNs()});
}

void Schedule(const Session& session, Thread& thread, int64_t now_ns, int64_t quiet_ns) {
  WallState& wall = thread.wall;
  int64_t interval_ns = wall.interval_ns;
  if (wall.samples_at_interval++ % kSamplesPerInterval == 0) {
    const int64_t period_ns = session.store.period_ns();
    interval_ns = period_ns / 2 + static_cast<int64_t>(Mix(thread.tid, now_ns) % period_ns);
    TakeSleeps(wall, now_ns, 0);
  }
  const int64_t skipped =
      quiet_ns < interval_ns ? 0 : (now_ns - wall.counted_until_ns + quiet_ns) / interval_ns;
  // The timer goes on at its interval after a skip.
  wall.skipped = 0;
  if (interval_ns != wall.interval_ns || skipped != 0) Rearm(thread, interval_ns, skipped);
}

// Counts what is due as time in the hooked call, and has the timer fire at each interval again.
[[gnu::noinline]] void CatchUpAfterCall(Thread& thread, const void* function) {
  WallState& wall = thread.wall;
  const int64_t now_ns = ReadClock(CLOCK_MONOTONIC);
  if (wall.is_held && now_ns < wall.counted_until_ns + wall.interval_ns) {
    Rearm(thread, wall.interval_ns, 0);
    wall.is_held = false;
    return;
  }
  if (!IsCallingThread(thread)) return;
  const void* const frame = __builtin_frame_address(0);
  WithFileOnOurStack([&](const Session& session) {
    const Due due = TakeDue(wall, now_ns);
    const bool was_held = std::exchange(wall.is_held, false);
    Rearm(thread, wall.interval_ns, 0);
    if (due.samples == 0 || (!was_held && RepeatWait(session, wall, due.samples))) return;
    Record(session, thread, ContextAtEntry(reinterpret_cast<uintptr_t>(function), frame),
           due.samples, TakeSleeps(wall, now_ns, due.samples));
  });
}

}  // namespace

int64_t WallPhaseNs(const Session& session, const Thread& thread) {
  return static_cast<int64_t>(Mix(session.store.run_token(), thread.tid) %
                              session.store.period_ns());
}

void JoinWallClock(Thread& thread) {
  WallState& wall = thread.wall;
  const SessionUse session;
  if (!session) wall.counted_until_ns = 0;
  if (!session || wall.counted_until_ns != 0) return;
  const int64_t now_ns = ReadClock(CLOCK_MONOTONIC);
  wall.interval_ns = session->store.period_ns();
  wall.skipped = 0;
  wall.samples_at_interval = 0;
  wall.is_held = false;
  wall.place = {};
  wall.sleeps.Start({now_ns, thread.remainder.since_ns, 0});
  wall.counted_until_ns = now_ns - (now_ns - WallPhaseNs(*session, thread)) % wall.interval_ns;
}

void TakeWallSample(const Session& session, Thread& thread, ucontext_t& context) {
  WallState& wall = thread.wall;
  if (wall.call == nullptr && signals::WhatWasInterrupted(context) == Interrupted::kFailedCall)
    signals::RestartSocketCall(context);
  if (wall.is_held) return;
  const int64_t now_ns = ReadClock(CLOCK_MONOTONIC);
  Due due = TakeDue(wall, now_ns);
  if (due.samples == 0) return;
  if (wall.skipped != 0) {
    // If the thread has left that wait unseen, it did so half way on average.
    const int64_t earlier = std::min(wall.skipped, due.samples - 1) / 2;
    if (earlier != 0 && RepeatWait(session, wall, earlier)) due.samples -= earlier;
    thread.samples_until_name = 0;
  }
  const ucontext_t& interrupted = signals::BelowUnstartedHandlers(context);
  Interrupted what = signals::WhatWasInterrupted(interrupted);
  const bool is_waiting = what == Interrupted::kFailedCall || what == Interrupted::kRestartingCall;
  if (signals::IsAfterFault(interrupted)) what = Interrupted::kFinishedCall;
  const SamplePlace place =
      Record(session, thread, interrupted, due.samples, CountBlocked(wall, what, now_ns, due));
  if (std::exchange(wall.place, place) != place || !is_waiting) wall.still_since_ns = now_ns;
  // With a handler of the host's about to start, the wait is over.
  const bool stays = is_waiting && &interrupted == &context;
  Schedule(session, thread, now_ns,
           stays ? QuietNs(wall, context, now_ns - wall.still_since_ns) : 0);
}

void CountSkippedSamples(const Session& session, Thread& thread) {
  WallState& wall = thread.wall;
  if (wall.skipped == 0) return;
  const int64_t samples = TakeDue(wall, ReadClock(CLOCK_MONOTONIC)).samples;
  if (samples != 0)
    static_cast<void>(RepeatSample(session, wall.place, samples * wall.interval_ns));
}

const void* EnterWallCall(Thread& thread, const void* function, WallTimer timer) {
  WallState& wall = thread.wall;
  // An earlier wait that no hook saw is over by now.
  if (wall.skipped != 0) [[unlikely]]
    CatchUpAfterCall(thread, function);
  wall.was_call_sampled = false;
  const void* const outer = std::exchange(wall.call, function);
  if (timer == WallTimer::kHeld) {
    wall.is_held = true;
    wall.is_held = thread.timer.Rearm(0, 0);
  }
  return outer;
}

void LeaveWallCall(Thread& thread, const void* outer) {
  WallState& wall = thread.wall;
  // Null if a handler of the host's has ended the call already.
  const void* const function = std::exchange(wall.call, wall.call != nullptr ? outer : nullptr);
  std::atomic_signal_fence(std::memory_order_seq_cst);
  if (function != nullptr && (wall.skipped != 0 || wall.is_held)) [[unlikely]]
    CatchUpAfterCall(thread, function);
}

}  // namespace profrt
