#include "runtime/clock/tick_audit.h"

#include <bit>
#include <cstdlib>
#include <numeric>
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

constexpr int64_t kDeviations = 4;

}  // namespace

void TickAudit::NoteWake(int64_t now_ns, int64_t tick_ns) {
  wake_phases_ |= 1U << (now_ns % tick_ns * 16 / tick_ns);
  ++wakes_;
  const bool are_clustered =
      wakes_ >= kMinWakes && std::popcount(wake_phases_) * kWakesPerPhase <= wakes_;
  has_rhythm_ = has_rhythm_ || are_clustered;
  if (are_clustered || wakes_ == kMaxWakes) wake_phases_ = wakes_ = 0;
}

void TickAudit::StartRun(int64_t now_ns, int64_t sleeps) {
  run_start_ns_ = now_ns;
  run_first_sleeps_ = sleeps;
  run_spacing_ = 0;
}

void TickAudit::NoteSample(int64_t now_ns, int64_t tick_ns) {
  run_spacing_ = std::gcd(run_spacing_, (now_ns - run_start_ns_ + tick_ns / 2) / tick_ns);
}

void TickAudit::EndRun(int64_t sleeps) {
  // Threads that only take turns are evenly spaced too.
  has_rhythm_ =
      has_rhythm_ || (run_spacing_ >= kMinSpacing && sleeps - run_first_sleeps_ >= kRunLength);
}

void TickAudit::NoteClocks(int64_t now_ns, int64_t exact_ns, int64_t ticked_ns, int64_t tick_ns) {
  is_busy_ = 2 * (exact_ns - std::exchange(last_exact_ns_, exact_ns)) >
             now_ns - std::exchange(last_now_ns_, now_ns);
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
  const bool has_sign = disagrees || (std::exchange(has_rhythm_, false) && exact_ns > tick_ns);
  if (has_sign) unfair_until_ns_ = exact_ns + kLapse * tick_ns;
  is_unfair_ = exact_ns < unfair_until_ns_;
}

}  // namespace profrt
