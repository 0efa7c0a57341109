#include "runtime/accounting/cpu_balance.h"

#include <gtest/gtest.h>

#include <cmath>
#include <random>

namespace profrt {
namespace {

constexpr int64_t kSample = 4'000'000;

TEST(CpuBalance, OwesWhatNoSampleHasStoodFor) {
  CpuBalance balance;
  EXPECT_EQ(balance.Owed(9 * kSample), 0);
  balance.Start(kSample);
  EXPECT_EQ(balance.Charge(3 * kSample), 3 * kSample);
  EXPECT_EQ(balance.Owed(9 * kSample), 5 * kSample);
  balance.Stop();
  EXPECT_EQ(balance.Owed(9 * kSample), 0);
}

// As when an exec fails after all was settled, and the timer then reports its overruns.
TEST(CpuBalance, DoesNotCountTwiceWhatWasPaidInAdvance) {
  CpuBalance balance;
  balance.Start(1);
  balance.PayInAdvance(5 * kSample);
  EXPECT_EQ(balance.Charge(6 * kSample), kSample);
  EXPECT_EQ(balance.Charge(kSample), kSample);
  EXPECT_EQ(balance.Owed(1 + 7 * kSample), 0);
}

TEST(CpuBalance, StartsAfresh) {
  CpuBalance balance;
  balance.Start(1);
  balance.PayInAdvance(kSample);
  balance.Start(kSample);
  EXPECT_EQ(balance.Charge(kSample), kSample);
  EXPECT_EQ(balance.Owed(3 * kSample), kSample);
}

TEST(RoundAtRandom, KeepsTheMean) {
  constexpr int kCount = 100'000;
  int64_t error_ns = 0;
  for (int64_t nanoseconds = kSample / 10; nanoseconds < kSample / 10 + kCount; ++nanoseconds) {
    const int64_t rounded_ns = RoundAtRandom(nanoseconds, kSample, nanoseconds);
    ASSERT_TRUE(rounded_ns == 0 || rounded_ns == kSample);
    error_ns += rounded_ns - nanoseconds;
  }
  EXPECT_LT(std::abs(error_ns) / kSample, 5 * std::sqrt(kCount / 4));
}

TEST(RoundAtRandom, NeverGivesMoreForLessTime) {
  std::mt19937_64 random(1);
  for (int i = 0; i < 10'000; ++i) {
    const uint64_t seed = random();
    const auto bound_ns = static_cast<int64_t>(1 + random() % (2 * kSample));
    ASSERT_LE(RoundAtRandom(static_cast<int64_t>(random() % bound_ns), kSample, seed),
              RoundAtRandom(bound_ns, kSample, seed));
  }
}

TEST(Pool, PaysOutWhatWasPutInBeyondItsNoise) {
  std::mt19937_64 random(1);
  int64_t pool = 0;
  int64_t owed_ns = 0;
  int64_t drawn_ns = 0;
  for (int i = 0; i < 10'000; ++i) {
    const auto own_ns = static_cast<int64_t>(random() % kSample);
    owed_ns += own_ns;
    drawn_ns += TradeWithPool(std::atomic_ref(pool), own_ns, kSample, i % 4 == 0);
  }
  EXPECT_EQ(drawn_ns + pool, owed_ns);
  EXPECT_LT(pool, 20 * kSample);
}

TEST(Pool, PaysNothingWhileItWandersAroundZero) {
  int64_t pool = 0;
  for (int i = 0; i < 1000; ++i)
    ASSERT_EQ(TradeWithPool(std::atomic_ref(pool), i % 2 == 0 ? kSample : -kSample, kSample, true),
              0);
}

TEST(Pool, DropsWhatNobodyDraws) {
  int64_t pool = 0;
  for (int i = 0; i < 10'000; ++i)
    ASSERT_EQ(TradeWithPool(std::atomic_ref(pool), kSample, kSample, false), 0);
  EXPECT_LE(pool, 256 * kSample);
}

TEST(Pool, PaysLittleFromAWordThatWasOverwritten) {
  int64_t pool = INT64_MAX / 2;
  EXPECT_LE(TradeWithPool(std::atomic_ref(pool), 0, kSample, true), 8 * kSample);
}

}  // namespace
}  // namespace profrt
