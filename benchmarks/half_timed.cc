// Linked into a copy of the library, leaves a random half of the samples off the timeline, and
// prints what the handler took for each half as the program ends. Within one run, both halves meet
// the same caches and the same machine. It is for a program with one thread.

#include <algorithm>
#include <array>
#include <csignal>
#include <cstdio>

#include "runtime/base/hash.h"
#include "runtime/base/syscall.h"
#include "runtime/store/timeline.h"

namespace profrt {

// The linker's --wrap gives these their meaning.
bool RealTake(int, const siginfo_t&, ucontext_t&) asm("__real_" TAKE_SIGNAL);
bool Take(int, const siginfo_t&, ucontext_t&) asm("__wrap_" TAKE_SIGNAL);
int64_t RealTime() asm("__real_" TIME_OF_DAY);
int64_t Time() asm("__wrap_" TIME_OF_DAY);
void RealPrefetchTime() asm("__real_" PREFETCH_TIME_OF_DAY);
void PrefetchTime() asm("__wrap_" PREFETCH_TIME_OF_DAY);
void RealPrefetchEntry(const Store&) asm("__real_" PREFETCH_TIMELINE);
void PrefetchEntry(const Store&) asm("__wrap_" PREFETCH_TIMELINE);
bool RealCount(const Store&, const Generation&, uint32_t, format::Counters,
               const Occasion&) asm("__real_" COUNT_AT);
bool Count(const Store&, const Generation&, uint32_t, format::Counters,
           const Occasion&) asm("__wrap_" COUNT_AT);

namespace {

struct Times {
  void Add(int64_t nanoseconds) {
    if (count < all.size()) all[count++] = nanoseconds;
  }
  double MedianMicroseconds() {
    std::nth_element(all.begin(), all.begin() + count / 2, all.begin() + count);
    return static_cast<double>(all[count / 2]) / 1e3;
  }

  size_t count = 0;
  std::array<int64_t, 1 << 15> all = {};
};

constinit bool is_timed = true;
constinit Times timed;
constinit Times untimed;
constinit Times clock_alone;

[[gnu::destructor]] void PrintMetrics() {
  const double clock = clock_alone.MedianMicroseconds();
  dprintf(1, "metric timed sample, us=%f\nmetric untimed sample, us=%f\n",
          timed.MedianMicroseconds() - clock, untimed.MedianMicroseconds() - clock);
}

}  // namespace

// The clock is read by system call. The vDSO would warm what the timed half needs.
[[gnu::hot]] bool Take(int signo, const siginfo_t& info, ucontext_t& context) {
  is_timed = Mix(0, ReadClock(CLOCK_MONOTONIC)) >> 63 != 0;
  const int64_t start_ns = ReadClock(CLOCK_MONOTONIC);
  const bool is_ours = RealTake(signo, info, context);
  const int64_t end_ns = ReadClock(CLOCK_MONOTONIC);
  clock_alone.Add(ReadClock(CLOCK_MONOTONIC) - end_ns);
  (is_timed ? timed : untimed).Add(end_ns - start_ns);
  return is_ours;
}

[[gnu::hot]] int64_t Time() { return is_timed ? RealTime() : 0; }

[[gnu::hot]] void PrefetchTime() {
  if (is_timed) RealPrefetchTime();
}

[[gnu::hot]] void PrefetchEntry(const Store& store) {
  if (is_timed) RealPrefetchEntry(store);
}

[[gnu::hot]] bool Count(const Store& store, const Generation& generation, uint32_t sample,
                        format::Counters values, const Occasion& occasion) {
  return is_timed ? RealCount(store, generation, sample, values, occasion)
                  : generation.Count(sample, values.count, values.amount);
}

}  // namespace profrt
