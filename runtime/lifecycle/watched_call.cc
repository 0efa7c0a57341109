#include "runtime/lifecycle/watched_call.h"

#include "runtime/lifecycle/fork.h"
#include "runtime/sources/sampling_timer.h"

namespace profrt {
namespace {

// Null unless it is being sampled, or a signal could come at any moment of a long wait.
Thread* SampledThread() {
  if (current_thread == nullptr || IsInVfork()) return nullptr;
  // Where timers are forbidden, reading a clock may be fatal.
  if (!SignalMayCutWaits() && (!IsProfiling() || SamplingTimer::AreForbidden())) return nullptr;
  EnsureSetUp();
  return current_thread;
}

void Leave(const CallWatch& watch) {
  Thread* const thread = SampledThread();
  if (thread == nullptr) return;
  for (const EventSource* source : current_mode.sources) source->LeaveCall(*thread, watch);
  // Where signals cut waits, the timer runs while the thread waits.
  if (SamplingTimer::Of(*thread).is_paused() && !SignalMayCutWaits()) [[unlikely]] {
    calls_until_watched = 0;
    // A scheduling point may have no stack to spare.
    if (watch.kind != CallKind::kSchedulingPoint) LookForResume(*thread);
  }
}

}  // namespace

WatchedCall::WatchedCall(const void* function, const void* frame, CallKind kind)
    : watch_{{function, frame}, kind} {
  calls_until_watched = SignalMayCutWaits() ? 0 : kMaxUnwatchedCalls;
  if (Thread* const thread = SampledThread()) {
    for (const EventSource* source : current_mode.sources) source->EnterCall(*thread, watch_);
  }
}

WatchedCall::~WatchedCall() { Leave(watch_); }

void EndWatchedCall() {
  if (SignalMayCutWaits()) Leave({});
}

}  // namespace profrt
