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
  if (Thread* const thread = SampledThread()) {
    for (const EventSource* source : current_mode.sources) source->LeaveCall(*thread, watch);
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
