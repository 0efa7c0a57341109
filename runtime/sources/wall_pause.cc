#include "runtime/sources/wall_pause.h"

#include <algorithm>
#include <atomic>

#include "runtime/base/hash.h"
#include "runtime/clock/vdso_clock.h"
#include "runtime/sources/sampling_timer.h"

namespace profrt {
namespace {

// Its id, under the fork epoch. 0 if there is none.
constinit std::atomic<uint64_t> lookout = 0;
constinit std::atomic<bool> has_parked = false;

uint64_t MarkOf(const Thread& thread) { return uint64_t{ForkEpoch()} << 32 | thread.tid; }
bool IsOfThisProcess(uint64_t mark) { return mark >> 32 == ForkEpoch(); }

}  // namespace

void LookForResumeOften(Thread& thread) {
  // Fixed instants, so that a thread which keeps stopping its timer does not keep putting it off.
  const int64_t now_ns = MonotonicNs();
  SamplingTimer::Of(thread).timer().Rearm(now_ns - now_ns % kPausedPeriodNs + kPausedPeriodNs,
                                          kPausedPeriodNs);
}

bool ParkUnlessLookout(const Session& session, Thread& thread, bool is_waiting) {
  uint64_t seen = lookout;
  if (!IsOfThisProcess(seen) && lookout.compare_exchange_strong(seen, MarkOf(thread))) return false;
  if (seen == MarkOf(thread) || !is_waiting) return false;
  // Between them, the parked threads then wake about as often as the lookout, or ten times at most.
  const int64_t interval_ns =
      kPausedPeriodNs * std::clamp<int64_t>(static_cast<int64_t>(thread_registry.size()), 10, 100);
  const int64_t now_ns = MonotonicNs();
  const auto phase_ns = static_cast<int64_t>(Mix(thread.tid, now_ns) % interval_ns);
  SamplingTimer::Of(thread).timer().Rearm(now_ns + interval_ns / 2 + phase_ns, interval_ns);
  has_parked = true;
  // The others may have been woken meanwhile, and this one with them.
  return session.store.IsPaused() && lookout == seen;
}

bool RelieveLookout(const Thread& thread, bool is_resumed) {
  uint64_t seen = lookout;
  return IsOfThisProcess(seen) && (is_resumed || seen == MarkOf(thread)) &&
         lookout.compare_exchange_strong(seen, 0) && has_parked.exchange(false);
}

}  // namespace profrt
