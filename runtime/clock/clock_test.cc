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
    ticks += (now_ns + work_ns) / kTick - now_ns / kTick;
    audit.NoteClocks(now_ns, i * work_ns, ticks * kTick, kTick);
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

TEST(TickAudit, FindsEvenlySpacedSamplesOfAThreadThatSleeps) {
  const auto is_unfair = [](std::initializer_list<int64_t> ticks, int64_t sleeps) {
    TickAudit audit;
    audit.StartRun(0, 0);
    for (const int64_t tick : ticks) audit.NoteSample(tick * kTick, kTick);
    audit.EndRun(sleeps);
    audit.NoteClocks(0, 9 * kTick, 9 * kTick, kTick);
    return audit.is_unfair();
  };
  EXPECT_TRUE(is_unfair({5, 10, 20, 25, 30, 40, 45, 50}, 20));
  EXPECT_FALSE(is_unfair({5, 10, 20, 25, 30, 40, 45, 50}, 0));
  EXPECT_FALSE(is_unfair({5, 10, 20, 25, 31, 40, 45, 50}, 20));
}

TEST(TickAudit, ForgetsOnceTheWorkHasChanged) {
  TickAudit audit;
  audit.NoteClocks(0, 100 * kTick, 0, kTick);
  ASSERT_TRUE(audit.is_unfair());
  audit.NoteClocks(0, 2000 * kTick, 1900 * kTick, kTick);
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
