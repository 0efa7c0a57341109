#include "runtime/sources/fault_periods.h"

#include <gtest/gtest.h>

#include <numeric>
#include <random>
#include <set>

namespace profrt {
namespace {

TEST(FaultRun, TheFirstSampleGivesEachFaultOfAPeriodItsDue) {
  std::set<uint32_t> places;
  for (uint64_t random = 0; random < 127; ++random) {
    const FaultRun run = FaultRun::First(127, random);
    EXPECT_EQ(run.weight, 127);
    places.insert(run.period);
  }
  EXPECT_EQ(places.size(), 127);
  EXPECT_EQ(*places.begin(), 1);
}

TEST(FaultRun, LaterPeriodsLieAroundTheMeanAndShareNoFactorWithIt) {
  std::mt19937_64 random(1);
  for (const uint32_t mean : {100, 127, 128, 100'000}) {
    constexpr int kRuns = 2000;
    double sum = 0;
    for (int i = 0; i < kRuns; ++i) {
      const FaultRun run = FaultRun::Next(mean, 0, random());
      ASSERT_EQ(std::gcd(run.period, mean), 1);
      ASSERT_EQ(run.weight, run.period);
      sum += run.period;
    }
    EXPECT_NEAR(sum / kRuns, mean, 0.06 * mean);
  }
}

TEST(FaultRun, OnlyHugePagesAreEverAllSampled) {
  for (uint64_t random = 0; random < 10; ++random)
    EXPECT_GT(FaultRun::Next(2, 0, random).period, 1);
}

}  // namespace
}  // namespace profrt
