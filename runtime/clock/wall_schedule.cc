#include "runtime/clock/wall_schedule.h"

#include <algorithm>
#include <utility>

namespace profrt {
namespace {

constexpr uint32_t kPlansPerInterval = 8;
// What a woken thread uses between reading its clock and reading it at the next wake.
constexpr int64_t kCostOfWakeNs = 50'000;
// With this many threads, waking those that wait is worth avoiding at once.
constexpr int64_t kCrowd = 8;

// How far a live profile may lag behind a waiting thread, and what SIGKILL can lose of its wait.
int64_t MaxSkipNs(int64_t threads) {
  return std::min<int64_t>(64'000'000 * (1 + threads / 128), 1'000'000'000);
}

}  // namespace

void WallSchedule::Start(int64_t now_ns, int64_t period_ns, uint64_t random) {
  plan_ = {period_ns, 0};
  plans_ = 0;
  work_ns_ = work_set_aside_ns_ = 0;
  counted_until_ns_ = now_ns - static_cast<int64_t>(random % period_ns);
}

int64_t WallSchedule::SamplesDue(int64_t now_ns) const {
  const int64_t from_ns = counted_until_ns_;
  return from_ns != 0 ? std::max<int64_t>(now_ns - from_ns, 0) / plan_.interval_ns : 0;
}

WallSchedule::Due WallSchedule::TakeDue(int64_t now_ns) {
  int64_t from_ns = counted_until_ns_;
  const int64_t samples = from_ns != 0 ? (now_ns - from_ns) / plan_.interval_ns : 0;
  if (samples <= 0 ||
      !counted_until_ns_.compare_exchange_strong(from_ns, from_ns + samples * plan_.interval_ns)) {
    return {};
  }
  return {samples, now_ns - from_ns - (1 + plan_.skipped) * plan_.interval_ns};
}

bool WallSchedule::SetAsideWork(int64_t used_ns, Due& due) {
  if (used_ns <= kCostOfWakeNs) return false;
  work_ns_ += used_ns;
  const int64_t taken = std::min(work_ns_ / plan_.interval_ns, due.samples);
  work_ns_ -= taken * plan_.interval_ns;
  work_set_aside_ns_ += taken * plan_.interval_ns;
  due.samples -= taken;
  return true;
}

int64_t WallSchedule::TakeWorkSetAside() { return std::exchange(work_set_aside_ns_, 0); }

WallSchedule::Plan WallSchedule::NextPlan(int64_t now_ns, int64_t period_ns, int64_t quiet_ns,
                                          uint64_t random) {
  int64_t interval_ns = plan_.interval_ns;
  if (plans_++ % kPlansPerInterval == 0)
    interval_ns = period_ns / 2 + static_cast<int64_t>(random % period_ns);
  if (quiet_ns < interval_ns) return {interval_ns, 0};
  return {interval_ns, (now_ns - counted_until_ns_ + quiet_ns) / interval_ns};
}

int64_t WallSchedule::QuietNs(const Wait& wait, int64_t threads, int64_t tick_ns) const {
  // Any timeout runs out in the end if the gaps keep doubling.
  if (wait.timeout_ns < 0) return wait.still_ns;
  // The kernel's coarse timers may be an eighth late, and two ticks.
  if (wait.timeout_ns != 0 && (wait.is_hooked || wait.still_ns >= wait.timeout_ns / 64))
    return wait.timeout_ns + wait.timeout_ns / 8 + 2 * tick_ns;
  if (wait.is_hooked) return wait.is_same_call || threads >= kCrowd ? MaxSkipNs(threads) : 0;
  if (threads < kCrowd) return 0;
  return std::min({wait.still_ns / 8, plan_.interval_ns * threads / 4, MaxSkipNs(threads)});
}

}  // namespace profrt
