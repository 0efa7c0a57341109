// The arithmetic of owed_time.h, with no clock and no file.
//
// Signal safety: everything here may be called in a handler or a fresh child.
#ifndef PROFRT_RUNTIME_ACCOUNTING_CPU_BALANCE_H_
#define PROFRT_RUNTIME_ACCOUNTING_CPU_BALANCE_H_

#include <algorithm>
#include <atomic>
#include <cstdint>

#include "runtime/base/hash.h"

namespace profrt {

// How much of one thread's CPU time has been counted. Times are on that thread's clock.
class CpuBalance {
 public:
  // `cpu_ns` must be positive.
  void Start(int64_t cpu_ns) {
    counted_ns_.store(0, std::memory_order_relaxed);
    advance_ns_.store(0, std::memory_order_relaxed);
    since_ns_.store(cpu_ns, std::memory_order_relaxed);
  }
  void Stop() { since_ns_.store(0, std::memory_order_relaxed); }

  // 0 while it is stopped.
  int64_t since_ns() const { return since_ns_.load(std::memory_order_relaxed); }

  // Notes a sample of the calling thread. Returns the part of its time that is not counted yet.
  int64_t Charge(int64_t nanoseconds) {
    if (advance_ns_.load(std::memory_order_relaxed) != 0) [[unlikely]]
      nanoseconds = std::max<int64_t>(nanoseconds - advance_ns_.exchange(0), 0);
    counted_ns_.fetch_add(nanoseconds, std::memory_order_relaxed);
    return nanoseconds;
  }

  // Notes time that is counted before the timer has reported it.
  void PayInAdvance(int64_t nanoseconds) {
    counted_ns_ += nanoseconds;
    advance_ns_ += nanoseconds;
  }

  // What no sample has stood for yet.
  int64_t Owed(int64_t cpu_ns) const {
    return since_ns() > 0 ? cpu_ns - since_ns() - counted_ns_ : 0;
  }

 private:
  std::atomic<int64_t> counted_ns_ = 0;
  std::atomic<int64_t> advance_ns_ = 0;
  std::atomic<int64_t> since_ns_ = 0;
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
