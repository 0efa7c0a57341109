// The profile against each thread's own CPU clock.

#include <gtest/gtest.h>

#include <map>
#include <set>
#include <sstream>
#include <string>
#include <tuple>
#include <utility>

#include "testing/support/run.h"

namespace profrt::testing {
namespace {

using Ids = std::pair<std::string, std::string>;  // pid and tid.

// What the host printed: the seconds of each thread.
std::map<Ids, double> TrueSeconds(const Outcome& outcome) {
  std::map<Ids, double> seconds;
  std::istringstream lines(outcome.out);
  for (Ids ids; lines >> ids.first >> ids.second;) lines >> seconds[ids];
  return seconds;
}

std::map<Ids, double> SampledSeconds(const Recording& recording) {
  std::map<Ids, double> seconds;
  for (const Sample& sample : recording.samples) {
    seconds[{sample.Label("pid"), sample.Label("tid")}] += sample.seconds;
  }
  return seconds;
}

ProfiledRun RunShape(const std::string& shape, Linkage linkage,
                     const Environment& environment = {}) {
  const std::string host =
      linkage == Linkage::kLinked ? "testing/skew_host_linked" : "testing/skew_host";
  return Profile({DataPath(host), shape}, environment, linkage);
}

struct Shape {
  std::string name;
  size_t processes;
  size_t threads;
};

class LongThreads : public ::testing::TestWithParam<std::tuple<Shape, Linkage>> {};

TEST_P(LongThreads, EachMatchesItsOwnClockUnderItsRealIds) {
  const auto& [shape, linkage] = GetParam();
  const ProfiledRun run = RunShape(shape.name, linkage);
  EXPECT_EQ(run.outcome.err, "");
  const std::map<Ids, double> truth = TrueSeconds(run.outcome);
  std::map<Ids, double> sampled = SampledSeconds(run.recording);
  ASSERT_EQ(truth.size(), shape.threads);
  // A thread's samples are counted off its own clock, so they are not independent draws. It can be
  // out by a period at each end, and by the time before its timer was set or after it printed.
  const double tolerance = 3 * run.recording.period_seconds();
  for (const auto& [ids, seconds] : truth) {
    EXPECT_NEAR(sampled[ids], seconds, tolerance) << "pid " << ids.first << ", tid " << ids.second;
  }
  EXPECT_EQ(sampled.size(), shape.threads) << "a sample has ids that no thread had";
  EXPECT_EQ(run.recording.header.processes, shape.processes);
  EXPECT_EQ(run.recording.header.threads, shape.threads);
  EXPECT_EQ(run.recording.Seconds([](const Sample& sample) { return !sample.IsWhole(); }), 0);
  // Only the end of the first process comes after the last reading of the clocks.
  EXPECT_NEAR(static_cast<double>(run.recording.header.real_cpu_ns) / 1e9, run.outcome.cpu_seconds,
              tolerance);
}

INSTANTIATE_TEST_SUITE_P(
    Shapes, LongThreads,
    ::testing::Combine(::testing::Values(Shape{"threads", 1, 2}, Shape{"pools", 1, 5},
                                         Shape{"prefork", 4, 7}, Shape{"grandchildren", 3, 5}),
                       ::testing::Values(Linkage::kLinked, Linkage::kPreloaded)),
    [](const auto& test) {
      return std::get<0>(test.param).name +
             (std::get<1>(test.param) == Linkage::kLinked ? "_linked" : "_preloaded");
    });

TEST(Exits, TheKernelsWorkIsCountedUnderTheCall) {
  const ProfiledRun run = RunShape("exits", Linkage::kLinked);
  double exit_seconds = run.outcome.cpu_seconds;
  const std::map<Ids, double> truth = TrueSeconds(run.outcome);
  for (const auto& [ids, seconds] : truth) exit_seconds -= seconds;
  const double sampled = run.recording.Seconds([](const Sample& sample) {
    return (sample.stack[0] == "_exit" || sample.stack[0] == "_Exit") && sample.Has("main") &&
           sample.IsWhole();
  });
  // Each is rounded to a period.
  const double tolerance = static_cast<double>(truth.size()) * run.recording.period_seconds();
  ASSERT_GT(exit_seconds, tolerance);
  EXPECT_NEAR(sampled, exit_seconds, tolerance);
}

void ExpectTotalNearTruth(const ProfiledRun& run, double least_seconds) {
  std::map<Ids, double> sampled = SampledSeconds(run.recording);
  double true_total = 0;
  double sampled_total = 0;
  for (const auto& [ids, seconds] : TrueSeconds(run.outcome)) {
    true_total += seconds;
    sampled_total += sampled[ids];
  }
  // On a busy machine brief children dodge the tick, and that time is not any sampled child's.
  sampled_total += run.recording.Seconds([](const Sample& sample) {
    EXPECT_EQ(sample.Label("imputed") == "pooled", sample.Label("tid").empty());
    return sample.Label("imputed") == "pooled";
  });
  ASSERT_GT(true_total, least_seconds);
  EXPECT_NEAR(sampled_total, true_total,
              SamplingTolerance(true_total, run.recording.period_seconds()));
}

TEST(Executions, TheTimeBeforeOurConstructorIsCounted) {
  ProfiledRun run = RunShape("executions", Linkage::kLinked);
  // An exit comes after the program has read its clock, and could make up for a missing load.
  std::erase_if(run.recording.samples,
                [](const Sample& sample) { return sample.Label("imputed") == "exit"; });
  ExpectTotalNearTruth(run, 0.2);
}

// At 50 Hz a period is several ticks, and only a random first expiry is fair.
class ShortChildren : public ::testing::TestWithParam<std::string> {};

TEST_P(ShortChildren, AreSampledInProportion) {
  const ProfiledRun run = RunShape("short", Linkage::kLinked, {{"PROFRT_HZ", GetParam()}});
  ExpectTotalNearTruth(run, 2.0);
  // Their parent adds the time of those that never touched the file.
  EXPECT_NEAR(static_cast<double>(run.recording.header.real_cpu_ns) / 1e9, run.outcome.cpu_seconds,
              run.outcome.cpu_seconds / 100);
}

INSTANTIATE_TEST_SUITE_P(Rates, ShortChildren, ::testing::Values("250", "50"),
                         [](const auto& test) { return test.param + "Hz"; });

}  // namespace
}  // namespace profrt::testing
