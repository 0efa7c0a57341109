#include "runtime/profiler/wall.h"

#include <sys/resource.h>

#include <algorithm>
#include <optional>
#include <utility>

#include "runtime/base/hash.h"
#include "runtime/profiler/clocks.h"
#include "runtime/profiler/file_use.h"
#include "runtime/profiler/sampler.h"
#include "runtime/signals/frame_x86_64.h"
#include "runtime/signals/restart.h"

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
                   int64_t running_ns, int64_t blocked_ns) {
  if (running_ns != 0) RecordSample(session, thread, context, running_ns, format::kRunningText);
  if (blocked_ns == 0) return {};
  return RecordSample(session, thread, context, blocked_ns, format::kBlockedText);
}

// Takes the thread's work out of the samples that a wait with no hook has skipped. Returns whether
// it has done any.
bool SetAsideWork(Thread& thread, Due& due) {
  WallState& wall = thread.wall;
  if (wall.skip_cpu_ns == 0) return false;
  const int64_t used_ns =
      ReadClock(ThreadCpuClock(thread.tid)) - std::exchange(wall.skip_cpu_ns, 0);
  if (used_ns <= kCostOfWakeNs) return false;
  wall.ran_ns += used_ns;
  const int64_t taken_ns = std::min(wall.ran_ns / wall.interval_ns, due.samples) * wall.interval_ns;
  wall.ran_ns -= taken_ns;
  wall.owed_running_ns += taken_ns;
  due.samples -= taken_ns / wall.interval_ns;
  return true;
}

bool RepeatWait(const Session& session, WallState& wall, int64_t samples) {
  if (!RepeatSample(session, wall.place, samples * wall.interval_ns)) return false;
  wall.sleeps.Explain(samples * wall.interval_ns);
  return true;
}

// How long to leave a thread alone that has been waiting at the same place for `still_ns`.
int64_t QuietNs(Thread& thread, const ucontext_t& context, int64_t still_ns) {
  WallState& wall = thread.wall;
  const bool is_hooked = wall.call.function != nullptr;
  const int64_t timeout_ns = signals::WhatWasInterrupted(context) == Interrupted::kRestartingCall
                                 ? signals::RestartingTimeoutNs(context)
                                 : 0;
  int64_t quiet_ns = 0;
  if (timeout_ns == signals::kUnknownTimeout) {
    // Any timeout runs out in the end if the gaps keep doubling.
    quiet_ns = still_ns;
  } else if (timeout_ns != 0 && (is_hooked || still_ns >= timeout_ns / 64)) {
    // The kernel's coarse timers may be an eighth late, and two ticks.
    quiet_ns = timeout_ns + timeout_ns / 8 + 2 * process.session.tick_ns;
  } else if (is_hooked) {
    const bool is_same_call = std::exchange(wall.was_call_sampled, true);
    if (is_same_call || ThreadCount() >= kCrowd) quiet_ns = MaxSkipNs();
  } else if (ThreadCount() >= kCrowd) {
    quiet_ns = std::min({still_ns / 8, wall.interval_ns * ThreadCount() / 4, MaxSkipNs()});
  }
  if (is_hooked || quiet_ns < wall.interval_ns) return quiet_ns;
  if (!SetRunTimer(thread, true) && timeout_ns == 0) return 0;
  wall.skip_cpu_ns = std::max<int64_t>(ReadClock(CLOCK_THREAD_CPUTIME_ID), 0);
  return quiet_ns;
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
  if (skipped == 0) wall.skip_cpu_ns = 0;
  if (wall.skip_cpu_ns == 0) SetRunTimer(thread, false);
  const bool was_skipping = std::exchange(wall.skipped, 0) != 0;
  if (interval_ns != wall.interval_ns || skipped != 0 || was_skipping)
    Rearm(thread, interval_ns, skipped);
}

// Counts what is due as time in the call, and has the timer fire at each interval again.
[[gnu::noinline]] void CatchUpAfterCall(Thread& thread, HookedCall call) {
  WallState& wall = thread.wall;
  const int64_t now_ns = wall.counted_until_ns != 0 ? ReadClock(CLOCK_MONOTONIC) : 0;
  const bool is_due = now_ns >= wall.counted_until_ns + wall.interval_ns && now_ns != 0;
  if ((is_due || !wall.is_held) && IsCallingThread(thread)) {
    WithFileOnOurStack([&](const Session& session) {
      Due due = TakeDue(wall, now_ns);
      SetAsideWork(thread, due);
      const bool was_held = wall.is_held.exchange(false);
      SetRunTimer(thread, false);
      Rearm(thread, wall.interval_ns, 0);
      if (due.samples == 0 || (!was_held && RepeatWait(session, wall, due.samples))) return;
      const int64_t blocked = TakeSleeps(wall, now_ns, due.samples);
      Record(session, thread, ContextOf(call), (due.samples - blocked) * wall.interval_ns,
             blocked * wall.interval_ns);
    });
  }
  if (wall.is_held.exchange(false) && wall.counted_until_ns != 0)
    Rearm(thread, wall.interval_ns, 0);
}

}  // namespace

void JoinWallClock(Thread& thread) {
  WallState& wall = thread.wall;
  const SessionUse session;
  if (!session) {
    wall.counted_until_ns = 0;
    wall.skipped = 0;
    return;
  }
  if (wall.counted_until_ns == 0) {
    const int64_t now_ns = ReadClock(CLOCK_MONOTONIC);
    wall.interval_ns = session->store.period_ns();
    wall.samples_at_interval = 0;
    wall.place = {};
    wall.skip_cpu_ns = wall.ran_ns = wall.owed_running_ns = 0;
    wall.sleeps.Start({now_ns, thread.remainder.since_ns, 0});
    // A random phase gives a thread that is briefer than a period its fair chance.
    wall.counted_until_ns =
        now_ns - static_cast<int64_t>(Mix(thread.tid, now_ns) % wall.interval_ns);
  }
  // A held thread arms it when its call returns.
  if (!wall.is_held) Rearm(thread, wall.interval_ns, wall.skipped);
}

void HideWallSignal(const Thread& thread, ucontext_t& context) {
  if (thread.wall.call.function == nullptr &&
      signals::WhatWasInterrupted(context) == Interrupted::kFailedCall) {
    static_cast<void>(Guarded([&] { signals::RestartSocketCall(context); }));
  }
}

void TakeWallSample(const Session& session, Thread& thread, const ucontext_t& context) {
  WallState& wall = thread.wall;
  if (wall.is_held) return;
  const int64_t now_ns = ReadClock(CLOCK_MONOTONIC);
  Due due = TakeDue(wall, now_ns);
  const bool was_skipping = wall.skipped != 0;
  if (due.samples == 0 && !was_skipping) return;
  const ucontext_t& interrupted = signals::BelowUnstartedHandlers(context);
  Interrupted what = signals::WhatWasInterrupted(interrupted);
  const bool is_waiting = what == Interrupted::kFailedCall || what == Interrupted::kRestartingCall;
  if (signals::IsAfterFault(interrupted)) what = Interrupted::kFinishedCall;
  bool has_moved = !is_waiting;
  if (was_skipping) {
    has_moved = SetAsideWork(thread, due) || has_moved;
    // A thread that has gone on to another wait unseen did so half way, on average.
    const int64_t earlier = std::min(wall.skipped, due.samples) / (is_waiting ? 2 : 1);
    if (earlier != 0 && RepeatWait(session, wall, earlier)) due.samples -= earlier;
    thread.samples_until_name = 0;
  }
  const int64_t blocked = CountBlocked(wall, what, now_ns, due);
  const int64_t owed_ns = is_waiting ? 0 : std::exchange(wall.owed_running_ns, 0);
  const SamplePlace place =
      Record(session, thread, interrupted, (due.samples - blocked) * wall.interval_ns + owed_ns,
             blocked * wall.interval_ns);
  if (std::exchange(wall.place, place) != place || has_moved) wall.still_since_ns = now_ns;
  // With a handler of the host's about to start, the wait is over.
  const bool stays = is_waiting && &interrupted == &context;
  Schedule(session, thread, now_ns,
           stays ? QuietNs(thread, context, now_ns - wall.still_since_ns) : 0);
}

void CountOpenWait(Thread& thread) {
  WallState& wall = thread.wall;
  const HookedCall call = wall.call;
  if (wall.skipped == 0 && call.function == nullptr) return;
  WithFileOnOurStack([&](const Session& session) {
    const int64_t now_ns = ReadClock(CLOCK_MONOTONIC);
    // A signal that is only just due is on its way.
    if (wall.skipped == 0 && now_ns < wall.counted_until_ns + 2 * wall.interval_ns) return;
    Due due = TakeDue(wall, now_ns);
    SetAsideWork(thread, due);
    const int64_t nanoseconds = due.samples * wall.interval_ns;
    if (nanoseconds == 0 || (wall.skipped != 0 && RepeatSample(session, wall.place, nanoseconds)))
      return;
    if (call.function != nullptr) Record(session, thread, ContextOf(call), 0, nanoseconds);
  });
}

HookedCall EnterWallCall(Thread& thread, HookedCall call, WallTimer timer) {
  WallState& wall = thread.wall;
  // An earlier wait that no hook saw is over by now.
  if (wall.skipped != 0) [[unlikely]]
    CatchUpAfterCall(thread, call);
  wall.was_call_sampled = false;
  const HookedCall outer = std::exchange(wall.call, call);
  if (timer == WallTimer::kHeld) {
    wall.is_held = true;
    if (thread.timer.exists() && !thread.timer.Rearm(0, 0)) wall.is_held = false;
  }
  return outer;
}

void LeaveWallCall(Thread& thread, HookedCall outer) {
  WallState& wall = thread.wall;
  // Unless a handler of the host's has ended the call already.
  if (wall.call.function == nullptr) return;
  const HookedCall call = std::exchange(wall.call, outer);
  std::atomic_signal_fence(std::memory_order_seq_cst);
  if (wall.skipped != 0 || wall.is_held.load(std::memory_order_relaxed)) [[unlikely]]
    CatchUpAfterCall(thread, call);
}

}  // namespace profrt
