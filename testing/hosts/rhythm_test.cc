// Work that keeps step with a clock, and waits that take no signal, against the programs' clocks.

#include <gtest/gtest.h>

#include <cmath>
#include <sstream>
#include <thread>

#include "testing/support/run.h"

namespace profrt::testing {
namespace {

const Environment kWall = {{"PROFRT_MODE", "wall"}};

std::string Host() { return DataPath("testing/hosts/rhythm_host"); }

struct Truth {
  double cpu = 0;
  double elapsed = 0;
  double calls = 0;
};

std::map<std::string, Truth> Truths(const Outcome& outcome) {
  std::map<std::string, Truth> truths;
  std::istringstream lines(outcome.out);
  for (std::string name; lines >> name;)
    lines >> truths[name].cpu >> truths[name].elapsed >> truths[name].calls;
  return truths;
}

// Each call gets its due rounded up or down, to a step that is at most a period and a half.
double Tolerance(const Recording& recording, const Truth& truth) {
  return (4.5 * std::sqrt(truth.calls / 4) + 1) * 1.5 * recording.period_seconds();
}

double SecondsAs(const Recording& recording, const std::string& function, const std::string& key,
                 const std::string& value) {
  return recording.Seconds(
      [&](const Sample& sample) { return sample.Has(function) && sample.Label(key) == value; });
}

void ExpectElapsed(const ProfiledRun& run, const std::string& function, const std::string& state) {
  const Truth truth = Truths(run.outcome).at(function);
  // Waiting for a processor after a wait is running.
  const double blurred =
      state == "blocked" ? SecondsAs(run.recording, function, "state", "running") : 0;
  EXPECT_NEAR(SecondsAs(run.recording, function, "state", state) + blurred, truth.elapsed,
              Tolerance(run.recording, truth))
      << function;
  EXPECT_LT(blurred, truth.elapsed / 4) << function;
}

bool HasPerfEvents() { return Profile({"true"}, {{"PROFRT_HZ", "2000"}}).outcome.err.empty(); }

// They mostly sleep, so they run side by side.
TEST(PeriodicWork, IsSplitAsItsClockSays) {
  const bool has_events = HasPerfEvents();
  struct Job {
    std::string wait;
    std::string milliseconds;
    bool is_wall;
    std::string path = FreshPath("profile");
    std::unique_ptr<Program> program = {};
  };
  // With 2 ms each, the work is as long as a tick, and its total comes out right in any case.
  Job jobs[] = {{"sleep", "1", true},
                {"sleep", "1", false},
                {"condition", "1", false},
                {"timerfd", "2", false},
                {"raw", "2", false}};
  for (Job& job : jobs) {
    job.program = std::make_unique<Program>(
        std::vector{Host(), std::string("periodic"), job.wait, job.milliseconds},
        Environment{{"LD_PRELOAD", LibraryPath()},
                    {"PROFRT_OUT", job.path},
                    {"PROFRT_SIZE", "4M"},
                    {"PROFRT_MODE", job.is_wall ? "wall" : "cpu"}});
  }
  for (const Job& job : jobs) {
    SCOPED_TRACE(job.wait + (job.is_wall ? " wall" : " cpu"));
    const std::map<std::string, Truth> truths = Truths(job.program->Wait());
    ASSERT_EQ(truths.size(), 2);
    if (!job.is_wall && !has_events) continue;
    const Recording recording = ReadRecording(job.path);
    for (const auto& [function, truth] : truths) {
      const double seconds = job.is_wall ? truth.elapsed : truth.cpu;
      EXPECT_NEAR(SecondsAs(recording, function, "imputed", ""), seconds,
                  SamplingTolerance(seconds, recording.period_seconds()))
          << function;
    }
  }
}

TEST(PeriodicWork, IsCalledUnsureWherePerfEventsAreDenied) {
  const std::string path = FreshPath("profile");
  const Outcome outcome =
      Execute({DataPath("testing/hosts/clocks_host"), "kill", "env", "LD_PRELOAD=" + LibraryPath(),
               "PROFRT_OUT=" + path, "PROFRT_SIZE=4M", Host(), "periodic", "sleep", "1"});
  ASSERT_EQ(outcome.status, 0) << outcome.err;
  const Recording recording = ReadRecording(path);
  EXPECT_NEAR(recording.Seconds(), outcome.cpu_seconds,
              SamplingTolerance(outcome.cpu_seconds, recording.period_seconds()));
  const double unsure = recording.Seconds([](const Sample& sample) {
    return sample.Label("bias") == "tick" || sample.Label("imputed") == "overdue";
  });
  EXPECT_GT(unsure, recording.Seconds() / 2);
}

TEST(RequestsAtRandomTimes, AreSplitEvenlyBetweenEqualHalves) {
  const ProfiledRun run = Profile({Host(), "requests"});
  const double unsure =
      run.recording.Seconds([](const Sample& sample) { return sample.Label("bias") == "tick"; });
  if (unsure > 0 && !HasPerfEvents()) GTEST_SKIP() << "ticks are unfair and perf events are denied";
  const double half = (run.outcome.cpu_seconds - run.recording.SecondsIn("usleep")) / 2;
  for (const char* function : {"Parse", "Render"}) {
    EXPECT_NEAR(run.recording.SecondsIn(function), half,
                SamplingTolerance(half, run.recording.period_seconds()))
        << function;
  }
}

TEST(ThreadsThatReadTheirClock, AreSampledOnACrowdedProcessor) {
  if (!HasPerfEvents()) GTEST_SKIP() << "perf events are denied";
  for (const char* rivals : {"1", "3"}) {
    const ProfiledRun run = Profile({Host(), "rivals", rivals});
    const std::map<std::string, Truth> truths = Truths(run.outcome);
    ASSERT_EQ(truths.size(), 2);
    for (const auto& [function, truth] : truths) {
      EXPECT_NEAR(SecondsAs(run.recording, function, "imputed", ""), truth.cpu,
                  SamplingTolerance(truth.cpu, run.recording.period_seconds()))
          << function << " among " << rivals;
    }
  }
}

TEST(PhasesThatYieldOrSleep, KeepTheirTimeOnACrowdedProcessor) {
  if (!HasPerfEvents()) GTEST_SKIP() << "perf events are denied";
  const ProfiledRun run = Profile({Host(), "phases", "4"});
  const std::map<std::string, Truth> truths = Truths(run.outcome);
  ASSERT_EQ(truths.size(), 3);
  for (const auto& [function, truth] : truths) {
    EXPECT_NEAR(run.recording.SecondsIn(function), truth.cpu, Tolerance(run.recording, truth))
        << function;
  }
}

TEST(BriefThreads, NeverGetEachOthersTime) {
  const ProfiledRun run = Profile({Host(), "dodgers"});
  const Truth truth = Truths(run.outcome).at("Second");
  const double named = run.recording.Seconds(
      [](const Sample& sample) { return sample.Label("thread") == "meeter"; });
  EXPECT_LT(named, truth.cpu + Tolerance(run.recording, truth));
  for (const Sample& sample : run.recording.samples) {
    EXPECT_EQ(sample.Label("imputed") == "pooled",
              (sample.Label("thread") + sample.Label("tid")).empty());
  }
}

TEST(Wall, AWaitThatTakesNoSignalIsBlockedAndHoldsUpNoOtherThread) {
  const ProfiledRun run = Profile({Host(), "stuck"}, kWall);
  ExpectElapsed(run, "Stuck", "blocked");
  ExpectElapsed(run, "Naps", "blocked");
  ExpectElapsed(run, "First", "running");
  ExpectElapsed(run, "Second", "running");
}

TEST(Wall, IdleThreadsAreCountedAndHideNoWork) {
  const ProfiledRun run = Profile({Host(), "crowd"}, kWall);
  ExpectElapsed(run, "First", "running");
  ExpectElapsed(run, "Naps", "blocked");
  // They started before they were timed, while the others were being made, and last until the exit.
  const double each = run.outcome.elapsed_seconds;
  for (const char* function : {"IdlesInHook", "IdlesOnLock"}) {
    const Truth truth = Truths(run.outcome).at(function);
    const double seen = SecondsAs(run.recording, function, "state", "blocked");
    EXPECT_GT(seen, truth.elapsed - Tolerance(run.recording, truth)) << function;
    EXPECT_LT(seen, each * truth.calls + Tolerance(run.recording, truth)) << function;
  }
  for (const Sample& sample : run.recording.samples) {
    for (const std::string& frame : sample.stack) {
      EXPECT_EQ(frame.find("profrt::hooks"), frame.npos) << frame;
      EXPECT_EQ(frame.find("profrt::signals"), frame.npos) << frame;
    }
  }
}

// A hung worker must show while it hangs, since it may well end by SIGKILL.
TEST(Wall, AWaitShowsBeforeItEnds) {
  const std::string path = FreshPath("profile");
  const Program hung({"sleep", "100"}, {{"LD_PRELOAD", LibraryPath()},
                                        {"PROFRT_OUT", path},
                                        {"PROFRT_SIZE", "1M"},
                                        {"PROFRT_MODE", "wall"}});
  double blocked = 0;
  for (int i = 0; i < 100 && blocked < 0.5; ++i) {
    std::this_thread::sleep_for(std::chrono::milliseconds(200));
    if (Contents(path).empty()) continue;
    blocked =
        ReadRecording(path).Seconds([](const Sample& s) { return s.Label("state") == "blocked"; });
  }
  EXPECT_GE(blocked, 0.5);
}

}  // namespace
}  // namespace profrt::testing
