// How many page faults lie between one thread's samples. A perf event with no descriptor cannot be
// changed, so each period is a run of samples with an event of its own.
//
// - The first sample falls anywhere in one period, so a child with few faults has its fair chance.
// - Later periods are primes around the mean, so no loop keeps in step with more than one of them.
//   Runs grow longer, since a new event costs as much as ten samples.
// - A huge page is worth 512 small ones. While faults bring those, nearly each is sampled.
// - A thread that has stopped faulting is sampled at its very next fault.
//
// Signal safety: everything here may be called in a handler or a fresh child.
#ifndef PROFRT_RUNTIME_SOURCES_FAULT_PERIODS_H_
#define PROFRT_RUNTIME_SOURCES_FAULT_PERIODS_H_

#include <algorithm>
#include <cstdint>

namespace profrt {

struct FaultRun {
  enum class Kind : uint8_t { kOrdinary, kHugePages, kRest };

  static FaultRun First(uint32_t mean, uint64_t random) {
    return {1 + static_cast<uint32_t>(random % mean), mean, 1};
  }

  // For a thread that has had `samples` so far.
  static FaultRun Next(uint32_t mean, uint32_t samples, uint64_t random) {
    uint32_t period =
        std::max(mean - mean / 3 + static_cast<uint32_t>(random % (mean * 2 / 3 + 1)), 2U);
    // A loop of exactly the mean is the one that a user would think of.
    while (period == mean || !IsPrime(period)) ++period;
    return {period, period, static_cast<uint16_t>(std::clamp(samples / 2, 16U, 256U))};
  }

  // `is_first` of a burst of huge pages.
  static FaultRun OfHugePages(bool is_first) {
    const uint32_t period = is_first ? 1 : 7;
    return {period, period, 128, Kind::kHugePages};
  }

  // It is left at the host's first fault. The other samples are for faults of our own.
  static FaultRun AtRest() { return {1, 1, 8, Kind::kRest}; }

  bool is_ordinary() const { return kind == Kind::kOrdinary; }
  bool is_of_huge_pages() const { return kind == Kind::kHugePages; }
  bool is_at_rest() const { return kind == Kind::kRest; }

  uint32_t period;
  uint32_t weight;  // In faults, of each sample.
  uint16_t samples;
  Kind kind = Kind::kOrdinary;

 private:
  static bool IsPrime(uint32_t number) {
    for (uint32_t divisor = 2; divisor * divisor <= number; ++divisor) {
      if (number % divisor == 0) return false;
    }
    return true;
  }
};

}  // namespace profrt

#endif  // PROFRT_RUNTIME_SOURCES_FAULT_PERIODS_H_
