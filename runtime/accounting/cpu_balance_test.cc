#include "runtime/accounting/cpu_balance.h"

#include <gtest/gtest.h>

#include <array>
#include <cmath>
#include <random>
#include <utility>

namespace profrt {
namespace {

constexpr int64_t kSample = 4'000'000;

// In periods, for a tick in user code of a thread that has not slept.
int64_t SampleAfter(int64_t used, CpuBalance& balance) {
  const int64_t sampled_ns = balance.Weigh({used * kSample, kSample, false}, kSample).sampled_ns;
  balance.Charge(sampled_ns);
  return sampled_ns / kSample;
}

TEST(CpuBalance, OwesWhatNoSampleHasStoodFor) {
  CpuBalance balance;
  EXPECT_EQ(balance.Owed(9 * kSample), 0);
  balance.Start(kSample);
  balance.Charge(3 * kSample);
  EXPECT_EQ(balance.Owed(9 * kSample), 5 * kSample);
  balance.Stop();
  EXPECT_EQ(balance.Owed(9 * kSample), 0);
}

// As when an exec fails after all was settled, and the timer then reports its overruns.
TEST(CpuBalance, DoesNotCountTwiceWhatWasPaidInAdvance) {
  CpuBalance balance;
  balance.Start(1);
  balance.PayInAdvance(5 * kSample);
  EXPECT_EQ(SampleAfter(6, balance), 1);
  EXPECT_EQ(SampleAfter(1, balance), 1);
  EXPECT_EQ(balance.Owed(1 + 7 * kSample), 0);
}

TEST(CpuBalance, TakesAnAdvanceFromAsManyEventsAsItNeeds) {
  CpuBalance balance;
  balance.Start(1);
  balance.PayInAdvance(kSample);
  EXPECT_EQ(balance.LessAdvance(kSample * 3 / 4), 0);
  EXPECT_EQ(balance.LessAdvance(kSample * 3 / 4), kSample / 2);
  EXPECT_EQ(balance.LessAdvance(kSample), kSample);
}

TEST(CpuBalance, StartsAfresh) {
  CpuBalance balance;
  balance.Start(1);
  balance.PayInAdvance(kSample);
  balance.Start(kSample);
  EXPECT_EQ(SampleAfter(2, balance), 2);
  EXPECT_EQ(balance.Owed(4 * kSample), kSample);
}

TEST(CpuBalance, KeepsMissedBurstsFromTheSteadyWorkThatFollows) {
  CpuBalance balance;
  balance.Start(1);
  EXPECT_EQ(balance.Weigh({6 * kSample, kSample, true}, kSample).sampled_ns, kSample);
  EXPECT_EQ(SampleAfter(1, balance), 1);
  EXPECT_EQ(SampleAfter(2, balance), 2);
  EXPECT_EQ(balance.Weigh({kSample, kSample, true}, kSample).sampled_ns, 3 * kSample);
}

TEST(CpuBalance, CallsALongGapOverdue) {
  for (const bool has_slept : {false, true}) {
    CpuBalance balance;
    balance.Start(1);
    const CpuBalance::Shares shares = balance.Weigh({20 * kSample, kSample, has_slept}, kSample);
    EXPECT_LE(shares.sampled_ns, 3 * kSample);
    EXPECT_EQ(shares.sampled_ns + shares.overdue_ns, 20 * kSample);
    EXPECT_EQ(balance.lag_ns(), 0);
  }
}

TEST(CpuBalance, GivesALongSystemCallAllItsTime) {
  for (const bool has_slept : {false, true}) {
    CpuBalance balance;
    balance.Start(1);
    EXPECT_EQ(balance.Weigh({20 * kSample, 20 * kSample, has_slept}, kSample).sampled_ns,
              20 * kSample);
  }
}

// Gives the ticks of a made-up thread to a balance. Each burst of work is of one or more parts.
class Bursts {
 public:
  Bursts() { balance_.Start(cpu_ns_); }

  void Work(int part, int64_t about_ns) {
    const int64_t nanoseconds = about_ns * 9 / 10 + Below(about_ns / 5);
    const int64_t end_ns = now_ns_ + nanoseconds;
    for (int64_t tick = now_ns_ / kSample + 1; tick * kSample <= end_ns; ++tick) {
      const int64_t used_ns = balance_.UsedSinceTick(cpu_ns_ + tick * kSample - now_ns_, kSample);
      const CpuBalance::Shares shares =
          balance_.Weigh({used_ns, kSample, std::exchange(has_slept_, false)}, kSample);
      balance_.Charge(shares.sampled_ns + shares.overdue_ns);
      seen_ns_[part] += shares.sampled_ns + shares.overdue_ns;
    }
    now_ns_ = end_ns;
    cpu_ns_ += nanoseconds;
    used_ns_[part] += nanoseconds;
  }
  void Rest() { now_ns_ += Below(2 * kSample), has_slept_ = true; }
  int64_t Below(int64_t limit) { return static_cast<int64_t>(random_() % limit); }

  void ExpectAllSeen() const {
    for (const int part : {0, 1}) {
      // A weight has the variance of the time between two ticks that come by chance.
      const double deviation = std::sqrt(2.0 * static_cast<double>(used_ns_[part]) * kSample);
      EXPECT_NEAR(seen_ns_[part], used_ns_[part], 4.5 * deviation) << "part " << part;
    }
    EXPECT_LT(std::abs(balance_.Owed(cpu_ns_)), 2 * kMaxFairGap * kSample);
  }

 private:
  CpuBalance balance_;
  std::mt19937_64 random_{1};
  int64_t now_ns_ = 0;
  int64_t cpu_ns_ = 1;
  bool has_slept_ = false;
  std::array<int64_t, 2> used_ns_ = {};
  std::array<int64_t, 2> seen_ns_ = {};
};

TEST(CpuBalance, SeesBothHalvesOfARequestAlike) {
  for (const int64_t half_ns : {kSample / 8, kSample / 2, kSample, 3 * kSample}) {
    Bursts thread;
    for (int i = 0; i < 50'000; ++i)
      thread.Work(0, half_ns), thread.Work(1, half_ns), thread.Rest();
    thread.ExpectAllSeen();
  }
}

TEST(CpuBalance, SeesLongRequestsAmongShortOnesAtTheirSize) {
  for (const int64_t long_ns : {kSample, 3 * kSample}) {
    Bursts thread;
    for (int i = 0; i < 20'000; ++i) {
      while (thread.Below(40) != 0) thread.Work(0, kSample / 20), thread.Rest();
      thread.Work(1, long_ns), thread.Rest();
    }
    thread.ExpectAllSeen();
  }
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
