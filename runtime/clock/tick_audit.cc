#include "runtime/clock/tick_audit.h"

#include <bit>
#include <cstdlib>
#include <utility>

namespace profrt {
namespace {

// Wakes at random cover so few of the 16 phases a few times in a million.
constexpr int kMinWakes = 8;
constexpr int kMaxWakes = 32;
constexpr int kWakesPerPhase = 4;

// In ticks of the thread's CPU time.
constexpr int64_t kMinWindow = 8;
constexpr int64_t kMaxWindow = 250;
constexpr int64_t kLapse = 1000;
// A burst can have half a tick put in the wrong place, which is little in one longer than this.
constexpr int64_t kLongBurst = 16;

constexpr int64_t kDeviations = 4;

// Evidence is a log-likelihood ratio in quarter bits, of a job that keeps its period 7 times in 10
// against one that wakes at random. Chance takes a guess from the first to the sure one once in
// 2^16.
constexpr int32_t kFirstEvidence = 7;
constexpr int32_t kSureEvidence = kFirstEvidence + 4 * 16;
constexpr int32_t kEvidenceOfMiss = -6;
int32_t EvidenceOfHit(uint64_t period) {
  return static_cast<int32_t>(std::bit_width(period * period * period * period)) - 3;
}
// In ticks.
constexpr uint32_t kMinPeriod = 3;
constexpr uint32_t kMaxPeriod = 4096;
constexpr int64_t kMaxBurst = 4;

}  // namespace

void TickAudit::NoteWake(int64_t now_ns, int64_t tick_ns) {
  wake_phases_ |= 1U << (now_ns % tick_ns * 16 / tick_ns);
  ++wakes_;
  const bool are_clustered =
      wakes_ >= kMinWakes && std::popcount(wake_phases_) * kWakesPerPhase <= wakes_;
  has_sign_ = has_sign_ || are_clustered;
  if (are_clustered || wakes_ == kMaxWakes) wake_phases_ = wakes_ = 0;
}

void TickAudit::NoteSample(int64_t now_ns, int64_t tick_ns) {
  const auto tick = static_cast<uint32_t>((now_ns + tick_ns / 2) / tick_ns);
  if (tick - std::exchange(last_sample_, tick) < 2) return;
  const uint32_t interval = tick - std::exchange(last_burst_, tick);
  // A job that has had to wait for a processor is back in step at its next wake.
  if (evidence_ > 0)
    evidence_ += (tick - anchor_) % period_ == 0 ? EvidenceOfHit(period_) : kEvidenceOfMiss;
  if (evidence_ >= kSureEvidence) {
    has_sign_ = true;
    evidence_ = kFirstEvidence;
  } else if (evidence_ <= 0 && interval >= kMinPeriod && interval <= kMaxPeriod) {
    anchor_ = tick;
    period_ = interval;
    evidence_ = kFirstEvidence;
  }
}

void TickAudit::NoteClocks(const Clocks& clocks, int64_t tick_ns) {
  const auto [now_ns, exact_ns, ticked_ns, sleeps] = clocks;
  const int64_t used_ns = exact_ns - std::exchange(last_exact_ns_, exact_ns);
  const int64_t bursts = static_cast<uint32_t>(sleeps) - std::exchange(last_sleeps_, sleeps);
  // Threads that only take turns have evenly spaced samples too.
  mostly_sleeps_ = 2 * used_ns < now_ns - std::exchange(last_now_ns_, now_ns) &&
                   used_ns < bursts * kMaxBurst * tick_ns;
  // Most threads sleep once as they start.
  if (sleeps > 1 && used_ns < bursts * kLongBurst * tick_ns && exact_ns > tick_ns)
    bursts_until_ns_ = exact_ns + 4 * kLongBurst * tick_ns;
  const int64_t expected = (exact_ns - first_exact_ns_) / tick_ns;
  const int64_t error = std::abs((ticked_ns - first_ticked_ns_) / tick_ns - expected) - 1;
  // Fair ticks are at worst a Poisson process, whose variance is its mean.
  const bool disagrees =
      expected >= kMinWindow && error > 0 && error * error > kDeviations * kDeviations * expected;
  if (disagrees || expected >= kMaxWindow) {
    first_exact_ns_ = exact_ns;
    first_ticked_ns_ = ticked_ns;
  }
  // A thread that does next to nothing between its waits has no split to get wrong.
  const bool has_sign = disagrees || (std::exchange(has_sign_, false) && exact_ns > tick_ns);
  if (has_sign) unfair_until_ns_ = exact_ns + kLapse * tick_ns;
  is_unfair_ = exact_ns < unfair_until_ns_;
}

void TickAudit::NoteLongGap(int64_t tick_ns) {
  unfair_until_ns_ = last_exact_ns_ + kLapse * tick_ns;
  is_unfair_ = true;
}

}  // namespace profrt
