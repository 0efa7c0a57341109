// The shape of every hook on a call that may wait. Nearly always it only forwards.
//
// Signal safety: may be called in a handler or a fresh child.
#ifndef PROFRT_HOOKS_WAITS_H_
#define PROFRT_HOOKS_WAITS_H_

#include <ctime>
#include <tuple>

#include "runtime/lifecycle/watched_call.h"
#include "runtime/signals/repeated_call.h"

namespace profrt::hooks {

// Out of line, so that the hook itself needs no frame.
template <CallKind kKind, typename Resumed, typename Function, typename... Args>
[[gnu::noinline]] auto MakeWatchedCall(Resumed resumed, Function next, Args... args) {
  const WatchedCall call(reinterpret_cast<const void*>(next), __builtin_frame_address(0), kKind);
  return SignalMayCutWaits() ? static_cast<decltype(next(args...))>(resumed(next, args...))
                             : next(args...);
}

// Calls `next(args...)`; in wall mode `resumed(next, args...)`, which hides our signal.
template <CallKind kKind = CallKind::kWait, typename Resumed, typename Function, typename... Args>
[[gnu::always_inline]] inline auto Watch(Resumed resumed, Function next, Args... args) {
  if (!IsCallWatched()) [[likely]]
    return next(args...);
  return MakeWatchedCall<kKind>(resumed, next, args...);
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

// For a call that cannot be resumed, and so must get no signal.
template <typename Function, typename... Args>
[[gnu::always_inline]] inline auto WithTimerStopped(Function next, Args... args) {
  return Watch<CallKind::kFragileWait>(kByItself, next, args...);
}

// For a call that lets the scheduler take the processor away. Wall mode's timer needs no tick.
template <typename Function, typename... Args>
[[gnu::always_inline]] inline auto AtSchedulingPoint(Function next, Args... args) {
  return SignalMayCutWaits() ? next(args...)
                             : Watch<CallKind::kSchedulingPoint>(kByItself, next, args...);
}

}  // namespace profrt::hooks

#endif  // PROFRT_HOOKS_WAITS_H_
