#include "runtime/profiler/watched_call.h"

#include <algorithm>
#include <utility>

#include "runtime/profiler/cpu_time.h"
#include "runtime/profiler/process_life.h"

namespace profrt {
namespace {

// In calls. Brief threads pay nothing, and busy ones next to nothing.
constexpr int32_t kFirstGap = 2;
constexpr int32_t kMaxGap = 512;

constexpr int64_t kBetweenLooksNs = 2'000'000;
constexpr int64_t kBetweenAuditsNs = 50'000'000;
// A call that took less did not sleep.
constexpr int64_t kMinSleepNs = 100'000;

struct Looks {
  int32_t gap;
  int64_t last_ns;
  int64_t last_audit_ns;
};
constinit thread_local Looks looks = {};

// Null unless it is being sampled, or in wall mode could be at any moment.
Thread* SampledThread() {
  if (current_thread == nullptr || IsInVfork() ||
      (!may_be_woken && !process.is_profiling.load(std::memory_order_relaxed))) {
    return nullptr;
  }
  EnsureCurrent();
  return current_thread;
}

void Look(Thread& thread, HookedCall call, int64_t start_ns) {
  const int64_t now_ns = ReadClock(CLOCK_MONOTONIC);
  if (now_ns - start_ns >= kMinSleepNs) thread.audit.NoteWake(now_ns, process.session.tick_ns);
  const bool is_early = now_ns - std::exchange(looks.last_ns, now_ns) < kBetweenLooksNs;
  looks.gap = std::clamp(is_early ? looks.gap * 2 : looks.gap / 2, 1, kMaxGap);
  // A loop must not have the same one of its calls looked at each time.
  calls_until_watched = looks.gap / 2 + static_cast<int32_t>(now_ns / 64 % looks.gap);
  if (looks.last_audit_ns == 0) looks.last_audit_ns = now_ns;
  if (now_ns - looks.last_audit_ns < kBetweenAuditsNs && !thread.audit.has_news()) return;
  looks.last_audit_ns = now_ns;
  AuditTicksInCall(thread, call);
}

}  // namespace

constinit thread_local int32_t calls_until_watched = 0;

WatchedCall::WatchedCall(const void* function, const void* frame, WallTimer timer)
    : call_{function, frame} {
  Thread* const thread = SampledThread();
  if (may_be_woken) {
    calls_until_watched = 0;
    if (thread != nullptr) outer_ = EnterWallCall(*thread, call_, timer);
  } else if (thread == nullptr) {
    calls_until_watched = kMaxGap;
  } else if (looks.gap == 0) {
    calls_until_watched = looks.gap = kFirstGap;
  } else {
    calls_until_watched = looks.gap;
    start_ns_ = ReadClock(CLOCK_MONOTONIC);
  }
}

WatchedCall::~WatchedCall() {
  Thread* const thread = SampledThread();
  if (thread == nullptr) return;
  if (may_be_woken) {
    LeaveWallCall(*thread, outer_);
  } else if (start_ns_ > 0) {
    Look(*thread, call_, start_ns_);
  }
}

void EndWatchedCall() {
  if (!may_be_woken || current_thread == nullptr || current_thread->wall.call.function == nullptr)
    return;
  if (Thread* const thread = SampledThread()) LeaveWallCall(*thread, {});
}

}  // namespace profrt
