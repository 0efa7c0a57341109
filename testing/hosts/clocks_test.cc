// Wall mode, and rates above the kernel's tick, against the programs' own clocks.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <sstream>

#include "testing/support/run.h"

namespace profrt::testing {
namespace {

std::string Host() { return DataPath("testing/hosts/clocks_host"); }

struct Timing {
  bool Covers(const Sample& sample) const {
    return sample.Has(function) && sample.Label("pid") == pid;
  }

  std::string function;
  std::string pid;
  double cpu = 0;
  double elapsed = 0;
};

std::vector<Timing> Timings(const Outcome& outcome, size_t count) {
  std::vector<Timing> timings;
  std::istringstream lines(outcome.out);
  for (Timing t; lines >> t.function >> t.pid >> t.cpu >> t.elapsed;) timings.push_back(t);
  EXPECT_EQ(timings.size(), count) << outcome.out << outcome.err;
  return timings;
}

void ExpectElapsedTimes(const ProfiledRun& run, size_t count) {
  for (const Timing& timing : Timings(run.outcome, count)) {
    const std::string state = timing.function == "Spins" ? "running" : "blocked";
    const double seen = run.recording.Seconds(
        [&](const Sample& s) { return timing.Covers(s) && s.Label("state") == state; });
    EXPECT_NEAR(seen, timing.elapsed, 0.05 * timing.elapsed) << timing.function;
  }
}

void ExpectCpuTimes(const Outcome& outcome, const Recording& recording) {
  for (const Timing& timing : Timings(outcome, 4)) {
    const double seen = recording.Seconds([&](const Sample& s) { return timing.Covers(s); });
    EXPECT_NEAR(seen, timing.cpu, 0.05 * timing.cpu) << timing.function;
  }
  EXPECT_NEAR(recording.Seconds(), outcome.cpu_seconds, 0.05 * outcome.cpu_seconds);
}

TEST(WallTest, SeesEveryStateInParentAndChild) {
  ExpectElapsedTimes(Profile({Host(), "states"}, {{"PROFRT_MODE", "wall"}}), 8);
}

TEST(WallTest, GoesOnAsThreadsExit) {
  ExpectElapsedTimes(Profile({Host(), "relay"}, {{"PROFRT_MODE", "wall"}}), 1);
}

TEST(FastTest, SamplesAtTheRateAndCountsKernelTime) {
  const ProfiledRun run = Profile({Host(), "work"}, {{"PROFRT_HZ", "2000"}});
  ExpectCpuTimes(run.outcome, run.recording);
  if (run.recording.header.losses[format::kFastClockRefused].count != 0) {
    GTEST_SKIP() << run.outcome.err;
  }
  int64_t count = 0;
  for (const Sample& sample : run.recording.samples) count += sample.count;
  EXPECT_NEAR(static_cast<double>(count) / run.outcome.cpu_seconds, 2000, 200);
}

TEST(FastTest, FallsBackToTheTickAndSaysSoOnce) {
  for (const char* verdict : {"deny", "kill"}) {
    SCOPED_TRACE(verdict);
    const std::string path = FreshPath("profile");
    // The second env is profiled too, and hands the run on by an exec.
    const Outcome outcome =
        Execute({Host(), verdict, "env", "LD_PRELOAD=" + LibraryPath(), "PROFRT_OUT=" + path,
                 "PROFRT_HZ=2000", "env", Host(), "work"});
    ASSERT_EQ(outcome.status, 0) << outcome.err;
    EXPECT_THAT(outcome.err, ::testing::StartsWith("profrt: perf events are denied"));
    EXPECT_EQ(std::ranges::count(outcome.err, '\n'), 1) << outcome.err;
    const Recording recording = ReadRecording(path);
    EXPECT_GT(recording.header.period_ns, recording.header.requested_period_ns);
    ExpectCpuTimes(outcome, recording);
  }
}

}  // namespace
}  // namespace profrt::testing
