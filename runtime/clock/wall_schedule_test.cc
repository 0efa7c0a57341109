#include "runtime/clock/wall_schedule.h"

#include <gtest/gtest.h>

#include <random>
#include <set>

namespace profrt {
namespace {

constexpr int64_t kMilli = 1'000'000;
constexpr int64_t kPeriod = 4 * kMilli;
constexpr int64_t kStart = 1000 * kMilli;

class WallScheduleTest : public testing::Test {
 protected:
  WallScheduleTest() { schedule_.Start(kStart, kPeriod, 0); }

  int64_t Quiet(WallSchedule::Wait wait, int64_t threads) const {
    return schedule_.QuietNs(wait, threads, kPeriod);
  }

  WallSchedule schedule_;
};

TEST_F(WallScheduleTest, GivesEachSampleOnce) {
  EXPECT_EQ(schedule_.TakeDue(kStart + kPeriod - 1).samples, 0);
  EXPECT_EQ(schedule_.SamplesDue(kStart + 3 * kPeriod + 7), 3);
  const WallSchedule::Due due = schedule_.TakeDue(kStart + 3 * kPeriod + 7);
  EXPECT_EQ(due.samples, 3);
  EXPECT_EQ(due.late_ns, 2 * kPeriod + 7);
  EXPECT_EQ(schedule_.TakeDue(kStart + 3 * kPeriod + 7).samples, 0);
}

TEST_F(WallScheduleTest, OwesNothingOnceStopped) {
  schedule_.Adopt({kPeriod, 5});
  schedule_.Stop();
  EXPECT_EQ(schedule_.TakeDue(2 * kStart).samples, 0);
  EXPECT_EQ(schedule_.SamplesDue(2 * kStart), 0);
  EXPECT_EQ(schedule_.plan().skipped, 0);
}

TEST_F(WallScheduleTest, TheEndOfASkipIsNotLate) {
  schedule_.Adopt({kPeriod, 9});
  const WallSchedule::Due due = schedule_.TakeDue(schedule_.FirstExpiry(schedule_.plan()));
  EXPECT_EQ(due.samples, 10);
  EXPECT_EQ(due.late_ns, 0);
}

TEST_F(WallScheduleTest, CountsAllElapsedTimeThroughJitterSkipsAndDelays) {
  std::mt19937_64 random(1);
  std::set<int64_t> intervals;
  int64_t counted_ns = 0;
  for (int i = 0; i < 10'000; ++i) {
    const WallSchedule::Plan plan = schedule_.plan();
    const int64_t now_ns =
        schedule_.FirstExpiry(plan) + static_cast<int64_t>(random() % (3 * kPeriod));
    counted_ns += schedule_.TakeDue(now_ns).samples * plan.interval_ns;
    ASSERT_LE(counted_ns, now_ns - kStart);
    ASSERT_GT(counted_ns, now_ns - kStart - plan.interval_ns);
    const int64_t quiet_ns = random() % 4 == 0 ? 64 * kMilli : 0;
    schedule_.Adopt(schedule_.NextPlan(now_ns, kPeriod, quiet_ns, random()));
    if (quiet_ns != 0) {
      ASSERT_GT(schedule_.FirstExpiry(schedule_.plan()), now_ns + quiet_ns);
    }
    intervals.insert(plan.interval_ns);
  }
  EXPECT_GT(intervals.size(), 1000);
  EXPECT_GE(*intervals.begin(), kPeriod / 2);
  EXPECT_LT(*intervals.rbegin(), kPeriod * 3 / 2);
}

TEST_F(WallScheduleTest, GivesABriefThreadItsFairChance) {
  int64_t samples = 0;
  for (int64_t phase_ns = 0; phase_ns < kPeriod; phase_ns += kPeriod / 100) {
    schedule_.Start(kStart, kPeriod, phase_ns);
    samples += schedule_.TakeDue(kStart + kPeriod / 4).samples;
  }
  EXPECT_EQ(samples, 25);
}

TEST_F(WallScheduleTest, MovesWorkOutOfASkipAndLosesNone) {
  WallSchedule::Due due = {10, 0};
  EXPECT_FALSE(schedule_.SetAsideWork(10'000, due));
  EXPECT_TRUE(schedule_.SetAsideWork(kPeriod * 5 / 2, due));
  EXPECT_EQ(due.samples, 8);
  EXPECT_TRUE(schedule_.SetAsideWork(kPeriod / 2, due));
  EXPECT_EQ(due.samples, 7);
  EXPECT_EQ(schedule_.TakeWorkSetAside(), 3 * kPeriod);
  EXPECT_EQ(schedule_.TakeWorkSetAside(), 0);
}

TEST_F(WallScheduleTest, SkipsAHookedWaitFromItsSecondSampleOrAtOnceInACrowd) {
  EXPECT_EQ(Quiet({true, false, 0, 0}, 1), 0);
  EXPECT_GT(Quiet({true, true, 0, 0}, 1), kPeriod);
  EXPECT_GT(Quiet({true, false, 0, 0}, 100), kPeriod);
  EXPECT_LE(Quiet({true, true, 0, 0}, 1'000'000), 1000 * kMilli);
}

TEST_F(WallScheduleTest, SkipsAnUnhookedWaitOnlyInACrowdAndByAShareOfItsLength) {
  EXPECT_EQ(Quiet({false, true, 800 * kMilli, 0}, 1), 0);
  EXPECT_EQ(Quiet({false, true, 80 * kMilli, 0}, 100), 10 * kMilli);
}

TEST_F(WallScheduleTest, LetsATimeoutThatEachSignalRestartsRunOut) {
  constexpr int64_t kTimeout = 640 * kMilli;
  EXPECT_GT(Quiet({true, false, 0, kTimeout}, 1), kTimeout);
  EXPECT_EQ(Quiet({false, true, kMilli, kTimeout}, 1), 0);
  EXPECT_GT(Quiet({false, true, 10 * kMilli, kTimeout}, 1), kTimeout);
  EXPECT_EQ(Quiet({false, true, 50 * kMilli, -1}, 1), 50 * kMilli);
}

}  // namespace
}  // namespace profrt
