// The arithmetic of owed_time.h, with no clock and no file.
//
// Signal safety: everything here may be called in a handler or a fresh child.
#ifndef PROFRT_RUNTIME_ACCOUNTING_CPU_BALANCE_H_
#define PROFRT_RUNTIME_ACCOUNTING_CPU_BALANCE_H_

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <utility>

#include "runtime/base/hash.h"

namespace profrt {

// In timer periods. By chance, ticks miss a thread for more than this once in 3,000 samples.
inline constexpr int64_t kMaxFairGap = 8;

// How much of one thread's CPU time has been counted. Times are on that thread's clock.
//
// A tick usually stands for the time since the one before. That is wrong for a thread that has
// slept meanwhile: the time is more, the later in a burst of work the tick comes, and two equal
// halves of a request would show as 37% and 63%. So there ticks weigh the same. The difference is
// the lag, and if that grows, later ticks make up for it.
class CpuBalance {
 public:
  // `cpu_ns` must be positive.
  void Start(int64_t cpu_ns) {
    counted_ns_.store(0, std::memory_order_relaxed);
    ForgetLag();
    since_ns_.store(cpu_ns, std::memory_order_relaxed);
  }
  void Stop() { since_ns_.store(0, std::memory_order_relaxed); }

  // 0 while it is stopped.
  int64_t since_ns() const { return since_ns_.load(std::memory_order_relaxed); }

  // Notes the time of a sample.
  void Charge(int64_t nanoseconds) {
    counted_ns_.fetch_add(nanoseconds, std::memory_order_relaxed);
  }
  // The same for whole periods that were owed, and are counted with no tick.
  void PayInAdvance(int64_t nanoseconds) {
    Charge(nanoseconds);
    lag_ns_ -= nanoseconds;
  }

  // The part of a source's time that was not paid in that way.
  int64_t LessAdvance(int64_t nanoseconds) {
    const int64_t paid_ns = std::clamp<int64_t>(-lag_ns(), 0, nanoseconds);
    if (paid_ns != 0) lag_ns_ += paid_ns;
    return nanoseconds - paid_ns;
  }

  // What no sample has stood for yet.
  int64_t Owed(int64_t cpu_ns) const {
    return since_ns() > 0 ? cpu_ns - since_ns() - counted_ns_ : 0;
  }

  // ---- For the thread itself, at a tick ----

  // Since the last one. Times are whole periods.
  struct Tick {
    int64_t used_ns;  // By the thread's clock.
    int64_t met_ns;   // One period, or all that ticks have met in one long stay in the kernel.
    bool has_slept;
  };
  struct Shares {
    int64_t sampled_ns;  // May be 0.
    int64_t overdue_ns;  // Too much to be taken for the work at this tick.
  };
  // What it stands for. Charge both parts.
  [[gnu::always_inline]] Shares Weigh(const Tick& tick, int64_t period_ns) {
    if (!tick.has_slept && tick.used_ns == period_ns) [[likely]]
      return {period_ns, 0};
    // Work that ticks have missed may be followed by quite different work.
    const int64_t most_ns = tick.met_ns + kMaxCorrection * period_ns;
    if (!tick.has_slept) {
      const int64_t due_ns = LessAdvance(tick.used_ns);
      return {std::min(due_ns, most_ns), std::max<int64_t>(due_ns - most_ns, 0)};
    }
    const int64_t lag_ns = lag_ns_;
    const int64_t excess_ns = lag_ns - std::clamp(lag_ns, -period_ns, period_ns);
    Shares shares = {std::clamp<int64_t>(tick.met_ns + excess_ns, 0, most_ns), 0};
    const int64_t rest_ns = lag_ns + tick.used_ns - shares.sampled_ns;
    if (rest_ns >= kMaxFairGap * period_ns) shares.overdue_ns = rest_ns;
    lag_ns_ += tick.used_ns - shares.sampled_ns - shares.overdue_ns;
    return shares;
  }

  // Tick::used_ns, where the timer does not tell it. It is rounded up, since a thread goes on for
  // half a period after its last sample, on average.
  int64_t UsedSinceTick(int64_t cpu_ns, int64_t period_ns) const {
    return std::max<int64_t>(Owed(cpu_ns) - lag_ns() + period_ns - 1, 0) / period_ns * period_ns;
  }

  // Tick::has_slept, given the thread's count of voluntary context switches.
  bool NoteSleeps(int64_t sleeps) { return std::exchange(sleeps_, sleeps) != sleeps; }

  int64_t lag_ns() const { return lag_ns_.load(std::memory_order_relaxed); }
  void ForgetLag() { lag_ns_.store(0, std::memory_order_relaxed); }

 private:
  static constexpr int64_t kMaxCorrection = 2;  // In periods.

  std::atomic<int64_t> counted_ns_ = 0;
  std::atomic<int64_t> lag_ns_ = 0;
  std::atomic<int64_t> since_ns_ = 0;
  int64_t sleeps_ = 0;
};

// To a multiple of `step`, up or down so that the mean over all `seed`s is kept. With one seed,
// less time never gives more. So if an upper bound rounds to 0, the time itself need not be read.
inline int64_t RoundAtRandom(int64_t nanoseconds, int64_t step, uint64_t seed) {
  return (nanoseconds + static_cast<int64_t>(Mix(0, seed) % step)) / step * step;
}

// Adds what a brief thread is owed to its program's pool, which may be negative. Returns what it
// draws from there, which takes a stack to count it under.
inline int64_t TradeWithPool(std::atomic_ref<int64_t> pool, int64_t owed_ns, int64_t sample_ns,
                             bool has_stack) {
  // In samples.
  constexpr int64_t kNoise = 16;
  constexpr int64_t kMaxLevel = 256;
  constexpr int64_t kMaxDraw = 8;
  // Clamped, as any process may have written anything there.
  const int64_t level =
      std::clamp(pool.fetch_add(owed_ns) / sample_ns, -kMaxLevel, kMaxLevel) + owed_ns / sample_ns;
  const int64_t drawn_ns =
      has_stack ? std::clamp<int64_t>(level - kNoise, 0, kMaxDraw) * sample_ns : 0;
  // What nobody can draw stays unseen, and must not be charged to some later kind of work.
  const int64_t dropped_ns = std::max<int64_t>(level - kMaxLevel, 0) * sample_ns;
  if (drawn_ns + dropped_ns != 0) pool -= drawn_ns + dropped_ns;
  return drawn_ns;
}

}  // namespace profrt

#endif  // PROFRT_RUNTIME_ACCOUNTING_CPU_BALANCE_H_
