// The shape of every hook on a call that may wait. Nearly always it only forwards.
//
// Signal safety: may be called in a handler or a fresh child.
#ifndef PROFRT_HOOKS_WAITS_H_
#define PROFRT_HOOKS_WAITS_H_

#include <ctime>
#include <tuple>

#include "runtime/lifecycle/fork.h"
#include "runtime/lifecycle/watched_call.h"
#include "runtime/session/session.h"
#include "runtime/signals/held_samples.h"
#include "runtime/signals/kernel_traits.h"
#include "runtime/signals/repeated_call.h"

namespace profrt::hooks {

// Whether CPU mode, too, must hide its signal.
inline bool TimerCutsCalls() {
  return signals::kernel_traits.cpu_timers_cut_calls && IsProfiling();
}

template <typename Resumed, typename Function, typename... Args>
[[gnu::noinline]] auto MakeResumedCall(Resumed resumed, Function next, Args... args) {
  return static_cast<decltype(next(args...))>(resumed(next, args...));
}

// Out of line, so that the hook itself needs no frame.
template <CallKind kKind, typename Resumed, typename Function, typename... Args>
[[gnu::noinline]] auto MakeWatchedCall(Resumed resumed, Function next, Args... args) {
  const WatchedCall call(reinterpret_cast<const void*>(next), OwnCallFrame(), kKind);
  // Wall mode has stopped its timer for a fragile one.
  const bool may_be_cut = SignalMayCutWaits() ? kKind != CallKind::kFragileWait : TimerCutsCalls();
  return may_be_cut ? MakeResumedCall(resumed, next, args...) : next(args...);
}

// Calls `next(args...)`, or where our signal may cut that short `resumed(next, args...)`, which
// hides it.
template <CallKind kKind = CallKind::kWait, typename Resumed, typename Function, typename... Args>
[[gnu::always_inline]] inline auto Watch(Resumed resumed, Function next, Args... args) {
  if (IsCallWatched()) [[unlikely]]
    return MakeWatchedCall<kKind>(resumed, next, args...);
  if (TimerCutsCalls()) [[unlikely]]
    return MakeResumedCall(resumed, next, args...);
  return next(args...);
}

// The usual ways to resume a call.

// The kernel or libc makes it again.
inline constexpr auto kByItself = [](auto next, auto... args) { return next(args...); };

// It has no timeout, or an absolute one.
inline constexpr auto kAgain = [](auto next, auto... args) {
  return signals::RepeatWaitIfCut(nullptr, CLOCK_MONOTONIC,
                                  [&](const timespec*) { return next(args...); });
};

// Its argument at `kPosition` is a relative timeout.
template <size_t kPosition>
inline constexpr auto kForTimeLeft = [](auto next, auto... args) {
  std::tuple again(args...);
  return signals::RepeatWaitIfCut(std::get<kPosition>(again), CLOCK_MONOTONIC,
                                  [&](const timespec* left) {
                                    std::get<kPosition>(again) = left;
                                    return std::apply(next, again);
                                  });
};

template <size_t kPosition>
inline constexpr auto kForMillisecondsLeft = [](auto next, auto... args) {
  constexpr int64_t kNanosPerMilli = 1'000'000;
  std::tuple again(args...);
  int& timeout_ms = std::get<kPosition>(again);
  const timespec timeout = ToTimespec(timeout_ms * kNanosPerMilli);
  return signals::RepeatWaitIfCut(
      timeout_ms <= 0 ? nullptr : &timeout, CLOCK_MONOTONIC, [&](const timespec* left) {
        if (left != nullptr)
          timeout_ms = static_cast<int>((ToNanos(*left) + kNanosPerMilli - 1) / kNanosPerMilli);
        return std::apply(next, again);
      });
};

// It is no point of cancellation, or never waits for long.
inline constexpr auto kWithSamplesHeld = [](auto next, auto... args) {
  // A child of vfork has no timer.
  if (IsInVfork()) return next(args...);
  const signals::HeldSamples held;
  return next(args...);
};

// For a call that cannot be resumed exactly, so that wall mode sends it no signal. `resumed` is for
// a CPU timer that cuts calls, which is rare and comes at their start.
template <typename Resumed, typename Function, typename... Args>
[[gnu::always_inline]] inline auto WatchFragile(Resumed resumed, Function next, Args... args) {
  return Watch<CallKind::kFragileWait>(resumed, next, args...);
}

template <typename Function, typename... Args>
[[gnu::always_inline]] inline auto WithTimerStopped(Function next, Args... args) {
  return WatchFragile(kWithSamplesHeld, next, args...);
}

// For a call that lets the scheduler take the processor away. Wall mode's timer needs no tick.
template <typename Function, typename... Args>
[[gnu::always_inline]] inline auto AtSchedulingPoint(Function next, Args... args) {
  return SignalMayCutWaits() ? next(args...)
                             : Watch<CallKind::kSchedulingPoint>(kByItself, next, args...);
}

}  // namespace profrt::hooks

#endif  // PROFRT_HOOKS_WAITS_H_
