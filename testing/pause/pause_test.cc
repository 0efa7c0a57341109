// `profrt pause` and `profrt resume` on a running tree, against its own clocks.

#include <gtest/gtest.h>

#include <sstream>

#include "testing/support/run.h"

namespace profrt::testing {
namespace {

struct Truth {
  double cpu = 0;
  double elapsed = 0;
};

struct PhasedRun {
  PhasedRun(const std::vector<std::string>& phases, Environment environment) {
    std::vector<std::string> argv = {DataPath("testing/pause/phases")};
    argv.insert(argv.end(), phases.begin(), phases.end());
    environment["TOOL"] = DataPath("tools/cli/profrt");
    const ProfiledRun run = Profile(argv, environment);
    recording = run.recording;
    std::istringstream lines(run.outcome.out);
    for (std::string name; lines >> name;) lines >> truths[name].cpu >> truths[name].elapsed;
  }

  void ExpectSampled(const std::string& phase) const {
    const Truth truth = truths.at(phase);
    const double seconds = recording.header.mode == format::Mode::kWall ? truth.elapsed : truth.cpu;
    EXPECT_NEAR(recording.SecondsIn(phase), seconds,
                SamplingTolerance(seconds, recording.period_seconds()))
        << phase;
  }

  Recording recording;
  std::map<std::string, Truth> truths;
};

constexpr char kPause[] = "Paused=$TOOL pause $PROFRT_OUT";
constexpr char kResume[] = "Settling=$TOOL resume $PROFRT_OUT";

class Pause : public ::testing::TestWithParam<Environment> {};

TEST_P(Pause, StopsTheWholeTreeUntilAResume) {
  const PhasedRun run({"First=:", kPause, kResume, "Last=:"}, GetParam());
  run.ExpectSampled("First");
  EXPECT_GT(run.truths.at("Paused").cpu, 0.5);
  EXPECT_EQ(run.recording.SecondsIn("Paused"), 0);
  // Each thread has had a quarter of a second to notice.
  run.ExpectSampled("Last");
}

INSTANTIATE_TEST_SUITE_P(InEachMode, Pause,
                         ::testing::Values(Environment{}, Environment{{"PROFRT_HZ", "2000"}},
                                           Environment{{"PROFRT_MODE", "wall"}}));

TEST(PausedFromTheStart, TakesNoSampleAndCountsAllTimeAsPaused) {
  const PhasedRun run({"Paused=:"}, {{"PROFRT_PAUSED", " Yes"}});
  EXPECT_EQ(run.recording.Seconds(), 0);
  const format::Header& header = run.recording.header;
  EXPECT_GE(static_cast<double>(header.paused_cpu_ns) / 1e9, run.truths.at("Paused").cpu);
  EXPECT_EQ(header.paused_cpu_ns, header.real_cpu_ns);
}

TEST(PausedFromTheStart, ImputesNoPausedTimeAfterAResume) {
  const PhasedRun run({"Paused=:", "Paused=:", kResume, "Last=:"}, {{"PROFRT_PAUSED", "1"}});
  run.ExpectSampled("Last");
  const format::Header& header = run.recording.header;
  const double unpaused = static_cast<double>(header.real_cpu_ns - header.paused_cpu_ns) / 1e9;
  EXPECT_GE(static_cast<double>(header.paused_cpu_ns) / 1e9, run.truths.at("Paused").cpu);
  EXPECT_NEAR(run.recording.Seconds(), unpaused,
              SamplingTolerance(unpaused, run.recording.period_seconds()));
}

ProfiledRun ProfileLight(std::vector<std::string> argv, Environment environment) {
  argv.insert(argv.begin(), DataPath("testing/pause/light"));
  environment["TOOL"] = DataPath("tools/cli/profrt");
  return Profile(argv, environment);
}

TEST(AResume, ReachesThreadsThatWorkLittle) {
  const ProfiledRun run =
      ProfileLight({"pool", "$TOOL resume $PROFRT_OUT"}, {{"PROFRT_PAUSED", "1"}});
  const double truth = std::stod(run.outcome.out);
  EXPECT_NEAR(run.recording.SecondsIn("Last"), truth,
              SamplingTolerance(truth, run.recording.period_seconds()));
}

TEST(AWaitThatGetsNoSignal, CountsAllButItsPausedPart) {
  const std::string pause = "0.5=$TOOL pause $PROFRT_OUT";
  const std::string resume = "0.5=$TOOL resume $PROFRT_OUT";
  const ProfiledRun run =
      ProfileLight({"wait", pause, resume, pause, "0.5=:"}, {{"PROFRT_MODE", "wall"}});
  const double paused = static_cast<double>(run.recording.header.paused_ns) / 1e9;
  const double truth = std::stod(run.outcome.out) - paused;
  EXPECT_GT(paused, 1);
  EXPECT_NEAR(run.recording.SecondsIn("Receives"), truth,
              SamplingTolerance(truth, run.recording.period_seconds()));
}

ProfiledRun ResumeInWallMode(const std::string& kind) {
  return ProfileLight({kind, "$TOOL resume $PROFRT_OUT"},
                      {{"PROFRT_MODE", "wall"}, {"PROFRT_PAUSED", "1"}});
}

TEST(AWaitThatGetsNoSignal, CountsFromTheResumeIfItBeganPaused) {
  const ProfiledRun run = ResumeInWallMode("late");
  const format::Header& header = run.recording.header;
  double waits = 0;
  double ends = 0;
  std::istringstream(run.outcome.out) >> waits >> ends;
  const double truth =
      ends - waits * static_cast<double>(header.start_time_ns + header.paused_ns) / 1e9;
  EXPECT_NEAR(run.recording.SecondsIn("Receives"), truth,
              SamplingTolerance(truth, run.recording.period_seconds()));
}

TEST(AResume, ReachesIdleThreadsInWallMode) {
  const ProfiledRun run = ResumeInWallMode("idle");
  const double least = std::stod(run.outcome.out);
  EXPECT_GT(run.recording.SecondsIn("Rests"),
            least - SamplingTolerance(least, run.recording.period_seconds()));
}

}  // namespace
}  // namespace profrt::testing
