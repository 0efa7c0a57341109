#include <gtest/gtest.h>

#include <random>

#include "runtime/clock/sleep_balance.h"
#include "runtime/clock/tick_audit.h"

namespace profrt {
namespace {

constexpr int64_t kMilli = 1'000'000;
constexpr int64_t kTick = 4 * kMilli;

// The share of 2,000 wakes after which the ticks were called unfair. A thread wakes at `wake(i)`,
// and works for `work_ns`.
template <typename Wake>
double UnfairShare(int64_t work_ns, bool shows_wakes, Wake wake) {
  constexpr int kWakes = 2000;
  TickAudit audit;
  int64_t ticks = 0;
  int unfair = 0;
  for (int i = 1; i <= kWakes; ++i) {
    const int64_t now_ns = wake(i);
    if (shows_wakes) audit.NoteWake(now_ns, kTick);
    for (int64_t tick = now_ns / kTick + 1; tick <= (now_ns + work_ns) / kTick; ++tick, ++ticks) {
      if (!shows_wakes && audit.mostly_sleeps()) audit.NoteSample(tick * kTick, kTick);
    }
    audit.NoteClocks({now_ns, i * work_ns, ticks * kTick, i}, kTick);
    unfair += audit.is_unfair() ? 1 : 0;
  }
  return static_cast<double>(unfair) / kWakes;
}

TEST(TickAudit, FindsWorkInStepAtEveryPhase) {
  for (int64_t phase_ns = 0; phase_ns < kTick; phase_ns += kTick / 37) {
    const auto every = [=](int64_t period_ns) {
      return [=](int i) { return i * period_ns + phase_ns; };
    };
    // Met by a tick always or never, which the clocks alone show.
    EXPECT_GT(UnfairShare(2 * kMilli, false, every(20 * kMilli)), 0.95) << phase_ns;
    // The clocks agree here.
    EXPECT_GT(UnfairShare(kTick, true, every(20 * kMilli)), 0.99) << phase_ns;
    EXPECT_GT(UnfairShare(kMilli, true, every(5 * kMilli)), 0.99) << phase_ns;
  }
}

TEST(TickAudit, SeldomBlamesWorkAtRandomTimes) {
  std::mt19937_64 random(1);
  double unfair = 0;
  constexpr int kThreads = 200;
  for (int thread = 0; thread < kThreads; ++thread) {
    unfair += UnfairShare(kMilli / 2, true, [&](int i) {
      return i * 20 * kMilli + static_cast<int64_t>(random() % kTick);
    });
  }
  EXPECT_LT(unfair / kThreads, 0.01);
}

// The clocks agree, and no hook sees a wake.
TEST(TickAudit, FindsAPeriodInTheSamplesAloneThoughSomeComeLate) {
  std::mt19937_64 random(2);
  for (const int64_t period : {3, 5, 25}) {
    const auto wake = [&](int i) {
      const bool has_waited = random() % 4 == 0;
      return (i * period + (has_waited ? 1 : 0)) * kTick + kMilli;
    };
    EXPECT_GT(UnfairShare(kTick, false, wake), 0.8) << period;
  }
}

TEST(TickAudit, SeldomFindsAPeriodInSamplesAtRandomTimes) {
  std::mt19937_64 random(3);
  std::geometric_distribution<int64_t> rest(0.25);
  double unfair = 0;
  constexpr int kThreads = 200;
  for (int thread = 0; thread < kThreads; ++thread) {
    int64_t tick = 0;
    unfair += UnfairShare(kTick, false, [&](int) { return (tick += 2 + rest(random)) * kTick; });
  }
  EXPECT_LT(unfair / kThreads, 0.01);
}

TEST(TickAudit, TellsAThreadThatSleepsFromOneThatTakesTurns) {
  const auto mostly_sleeps = [](int64_t elapsed_ticks, int64_t sleeps) {
    TickAudit audit;
    audit.NoteClocks({elapsed_ticks * kTick, 32 * kTick, 32 * kTick, sleeps}, kTick);
    return audit.mostly_sleeps();
  };
  EXPECT_TRUE(mostly_sleeps(160, 32));
  EXPECT_FALSE(mostly_sleeps(160, 1));
  EXPECT_FALSE(mostly_sleeps(40, 32));
}

TEST(TickAudit, TellsWorkInBurstsFromSteadyWork) {
  TickAudit audit;
  const auto works_in_bursts = [&](int64_t ticks, int64_t sleeps) {
    audit.NoteClocks({0, ticks * kTick, ticks * kTick, sleeps}, kTick);
    return audit.works_in_bursts();
  };
  EXPECT_FALSE(works_in_bursts(4, 1));
  EXPECT_TRUE(works_in_bursts(36, 11));
  EXPECT_TRUE(works_in_bursts(68, 11));
  EXPECT_FALSE(works_in_bursts(200, 14));
  // A thread with long rests is audited at each wake.
  EXPECT_TRUE(works_in_bursts(201, 15));
}

TEST(TickAudit, ForgetsOnceTheWorkHasChanged) {
  TickAudit audit;
  audit.NoteClocks({0, 100 * kTick, 0, 0}, kTick);
  ASSERT_TRUE(audit.is_unfair());
  audit.NoteClocks({0, 2000 * kTick, 1900 * kTick, 0}, kTick);
  EXPECT_FALSE(audit.is_unfair());
}

TEST(SleepBalance, TellsALongWaitFromALongCallAndFromAQueue) {
  const auto asleep = [](int64_t cpu_ns, int64_t sleeps) {
    SleepBalance balance;
    balance.Start({0, 0, 0});
    return balance.Take({250 * kTick, cpu_ns, sleeps}, 250, kTick);
  };
  EXPECT_EQ(asleep(0, 1), 250);
  EXPECT_EQ(asleep(250 * kTick, 0), 0);
  EXPECT_EQ(asleep(0, 0), 0);
  EXPECT_NEAR(asleep(100 * kTick, 9), 150, 2);
}

// As in a loop of fsync, where every sample comes late out of the kernel.
TEST(SleepBalance, SplitsShortCallsInProportion) {
  SleepBalance balance;
  balance.Start({0, 0, 0});
  int64_t asleep = 0;
  for (int64_t i = 1; i <= 1000; ++i)
    asleep += balance.Take({i * kTick, i * kTick * 3 / 10, i}, 1, kTick);
  EXPECT_NEAR(asleep, 700, 3);
}

TEST(SleepBalance, DoesNotCountAWaitTwice) {
  SleepBalance balance;
  balance.Start({0, 0, 0});
  balance.Explain(200 * kTick);
  EXPECT_LE(balance.Take({250 * kTick, 50 * kTick, 1}, 50, kTick), 2);
}

}  // namespace
}  // namespace profrt
