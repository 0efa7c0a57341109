// The C API, the zygote and the gperftools layer, through programs that are linked with them.
// FULL_COUNTS=1 in the environment raises the number of spawns to 10,000.

#include <gtest/gtest.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <fstream>
#include <sstream>
#include <string>
#include <vector>

#include "testing/support/run.h"

namespace profrt::testing {
namespace {

using Words = std::vector<std::string>;

Words Command(const std::string& program, Words arguments) {
  arguments.insert(arguments.begin(), DataPath("testing/api/" + program));
  return arguments;
}

Outcome Succeed(const std::string& program, const Words& arguments, Environment environment = {}) {
  environment.emplace("PROFRT_SIZE", "1M");
  Outcome outcome =
      Program(Command(program, arguments), environment).Wait(std::chrono::seconds(280));
  EXPECT_EQ(outcome.status, 0) << outcome.out << outcome.err;
  return outcome;
}

ProfiledRun ProfileHost(const Words& arguments, const Environment& environment = {}) {
  return Profile(Command("host", arguments), environment, Linkage::kLinked);
}

bool Exists(const std::string& path) { return access(path.c_str(), F_OK) == 0; }

// Calls `check(filter, seconds)` for each thread that printed its time, and returns how many did.
template <typename Check>
int ForEachTimedThread(const Outcome& outcome, const Check& check) {
  std::istringstream lines(outcome.out);
  std::string pid, tid;
  int count = 0;
  for (double seconds = 0; lines >> pid >> tid >> seconds; ++count) {
    check([&](const Sample& s) { return s.Label("pid") == pid && s.Label("tid") == tid; }, seconds);
  }
  return count;
}

struct Clock {
  std::string name;
  Environment environment;
};
void PrintTo(const Clock& clock, std::ostream* out) { *out << clock.name; }

class EachClock : public ::testing::TestWithParam<Clock> {
 protected:
  const Environment& environment() const { return GetParam().environment; }
  const std::string path_ = FreshPath("profile");
};

INSTANTIATE_TEST_SUITE_P(Clocks, EachClock,
                         ::testing::Values(Clock{"cpu", {}},
                                           Clock{"wall", {{"PROFRT_MODE", "wall"}}},
                                           Clock{"fast", {{"PROFRT_HZ", "2000"}}}),
                         ::testing::PrintToStringParamName());

TEST_P(EachClock, ZygoteKeepsOrderAndRealIdsOverThreeGenerations) {
  ProfileHost({"generations"}, environment());
}

TEST_P(EachClock, SpawnsLeaveNothingBehind) {
  Environment profiled = environment();
  profiled["PROFRT_OUT"] = path_;
  Succeed("host", {"spawns", getenv("FULL_COUNTS") != nullptr ? "10000" : "1000"}, profiled);
}

TEST_P(EachClock, StartsAndStopsBesideBusyThreadsLeaveNothingBehind) {
  Succeed("host", {"starts_and_stops", path_, "10000"}, environment());
  EXPECT_GT(ReadRecording(path_).SecondsIn("burn_first"), 0);
  EXPECT_FALSE(Exists(path_ + ".old"));
}

TEST_P(EachClock, RacingStartsAndStopsPairUp) {
  Succeed("host", {"racing_starts", path_}, environment());
}

TEST_P(EachClock, StartAndStopReachRunningThreadsAndLaterChildren) {
  const Outcome outcome = Succeed("host", {"window", path_}, environment());
  const Recording recording = ReadRecording(path_);
  const int threads = ForEachTimedThread(outcome, [&](const auto& is_thread, double seconds) {
    EXPECT_GT(recording.Seconds(is_thread), seconds * 0.95);
    // Elapsed time has no bound on a busy machine.
    if (GetParam().name == "wall") return;
    // It also polls while it waits for the others.
    const auto is_burning = [&](const Sample& s) { return is_thread(s) && s.Has("burn_first"); };
    EXPECT_LT(recording.Seconds(is_burning), seconds * 1.05);
  });
  EXPECT_EQ(threads, 3);
  EXPECT_EQ(recording.SecondsIn("burn_before") + recording.SecondsIn("burn_after"), 0);
}

class EachScenario : public ::testing::TestWithParam<std::string> {};

TEST_P(EachScenario, HoldsWithProfilingOff) { EXPECT_EQ(Succeed("host", {GetParam()}).err, ""); }
TEST_P(EachScenario, HoldsWithProfilingOn) { EXPECT_EQ(ProfileHost({GetParam()}).outcome.err, ""); }

INSTANTIATE_TEST_SUITE_P(Scenarios, EachScenario,
                         ::testing::Values("generations", "zygote_bad_use", "failing_child",
                                           "plain_forks", "label_rules", "forking_constructor",
                                           "no_constructors"),
                         [](const auto& test) { return test.param; });

TEST(Zygote, RecreatedThreadsMatchTheirClocksUnderTheirNewIds) {
  const ProfiledRun run = ProfileHost({"recreated_time"});
  const int threads = ForEachTimedThread(run.outcome, [&](const auto& is_thread, double seconds) {
    const auto is_right = [&](const Sample& s) {
      return is_thread(s) && s.Label("thread") == "managed" && s.Label("pool") == "warm";
    };
    EXPECT_NEAR(run.recording.Seconds(is_right), seconds, seconds * 0.05);
  });
  EXPECT_EQ(threads, 4);
}

TEST(Control, BadUseChangesNothing) {
  const std::string path = FreshPath("profile");
  EXPECT_EQ(Succeed("host", {"bad_use", path, FreshPath("other")}).err, "");
  EXPECT_GT(ReadRecording(path).SecondsIn("burn_first"), 0);
}

TEST(Control, StartIsRefusedUnderProfrtOut) {
  EXPECT_EQ(ProfileHost({"start", FreshPath("other")}).outcome.out, std::to_string(EALREADY));
}

TEST(Control, StartNamesABadVariable) {
  const Outcome outcome = Succeed("host", {"start", FreshPath("unused")}, {{"PROFRT_LABELS", "x"}});
  EXPECT_EQ(outcome.out, std::to_string(EINVAL));
  EXPECT_TRUE(outcome.err.starts_with("profrt: PROFRT_LABELS=x")) << outcome.err;
}

TEST(Control, JoinsItsOwnFileAndMovesAnEarlierRunsAside) {
  const std::string path = FreshPath("profile");
  const std::string other = FreshPath("other");
  Succeed("host", {"restart", path, other});
  const Recording joined = ReadRecording(path);
  for (const char* function : {"burn_first", "burn_in_child", "burn_second"}) {
    EXPECT_GT(joined.SecondsIn(function), 0) << function;
  }
  EXPECT_EQ(joined.SecondsIn("burn_before"), 0);
  EXPECT_GT(ReadRecording(other).SecondsIn("burn_before"), 0);
  EXPECT_FALSE(Exists(path + ".old"));

  EXPECT_EQ(Succeed("host", {"start", path}).out, "0");
  EXPECT_EQ(ReadRecording(path + ".old").Seconds(), joined.Seconds());
  EXPECT_EQ(ReadRecording(path).SecondsIn("burn_first"), 0);
}

TEST(Control, WorkersThatStartInTurnShareOneFile) {
  const std::string path = FreshPath("profile");
  Succeed("host", {"siblings", path});
  EXPECT_EQ(ReadRecording(path).header.processes, 3);
  EXPECT_FALSE(Exists(path + ".old"));
}

TEST(Control, StartAndStopReachProgramsExecutedLater) {
  const std::string path = FreshPath("profile");
  Succeed("host", {"executes", path});
  const Recording recording = ReadRecording(path);
  EXPECT_GT(recording.SecondsIn("burn_first"), 0);
  EXPECT_EQ(recording.SecondsIn("burn_after"), 0);
}

TEST(Control, StopInAChildLeavesTheParentRunning) {
  const Recording recording = ProfileHost({"stop_in_child"}).recording;
  EXPECT_EQ(recording.SecondsIn("burn_in_child"), 0);
  EXPECT_GT(recording.SecondsIn("burn_first"), 0);
}

TEST(Labels, NeedNoSystemCall) { Succeed("host", {"labels_in_sandbox"}); }

TEST(Labels, AreInheritedOverriddenAndRemovedThreadByThread) {
  const Recording recording =
      ProfileHost({"labelled"}, {{"PROFRT_LABELS", "zone=eu, build = 7"}}).recording;
  const std::vector<std::array<std::string, 3>> expected = {{"burn_first", "acme", "own"},
                                                            {"burn_in_child", "acme", "eu"},
                                                            {"burn_second", "", "eu"},
                                                            {"burn_after", "acme", "eu"}};
  for (const std::array<std::string, 3>& row : expected) {
    const double right = recording.Seconds([&](const Sample& s) {
      return s.Has(row[0]) && s.Label("tenant") == row[1] && s.Label("zone") == row[2] &&
             s.Label("build") == "7";
    });
    EXPECT_GT(right, 0) << row[0];
    EXPECT_EQ(right, recording.SecondsIn(row[0])) << row[0];
  }
}

// The file is small enough for the values that are sampled to fill their share of it.
TEST(Labels, AMillionValuesDoNotPushStacksOut) {
  const Recording recording = ProfileHost({"many_values"}, {{"PROFRT_SIZE", "128K"}}).recording;
  const auto& steps = recording.header.step_samples;
  EXPECT_GT(steps[format::kLabelValuesMerged] + steps[format::kLabelsDropped], 0U);
  EXPECT_EQ(steps[format::kLeafRounded] + steps[format::kLeafAlone] + steps[format::kOverflowed],
            0U);
  EXPECT_EQ(recording.Seconds([](const Sample& s) { return !s.IsWhole(); }), 0);
  EXPECT_NEAR(recording.SecondsIn("burn_after"), 0.3, SamplingTolerance(0.3, 0.004));
}

class Gperftools : public ::testing::Test {
 protected:
  static constexpr double kBurn = 0.2;

  static Outcome Relinked(const Words& steps, const Environment& environment = {}) {
    return Succeed("relinked_host", steps, environment);
  }

  // Requires that the file holds these burners' time and no other's.
  static void ExpectBurners(const std::string& path, const Words& functions) {
    const Recording recording = ReadRecording(path);
    for (const std::string& function : functions) {
      EXPECT_GT(recording.SecondsIn(function), 0) << function;
    }
    // A total is out by at most a period at each end of each thread, and by the program's start.
    const auto count = static_cast<double>(functions.size());
    EXPECT_NEAR(recording.Seconds(), kBurn * count, (2 * count + 4) * recording.period_seconds());
  }

  static bool IsInTheirFormat(const std::string& path) {
    std::array<uint64_t, 3> words = {};
    std::ifstream(path).read(reinterpret_cast<char*>(words.data()), sizeof words);
    return words == std::array<uint64_t, 3>{0, 3, 0};
  }

  const std::string path_ = FreshPath("profile");
  const std::string other_ = FreshPath("other");
};

TEST_F(Gperftools, ARelinkedProgramGainsItsChildren) {
  const Outcome outcome = Relinked({"state", "start", path_, "start", other_, "burn", "flush",
                                    "thread", "fork", "state", "stop", "burn", "state", "trace"});
  const std::string off = "enabled=0,0 recent=0 sampled=0 name=\n";
  EXPECT_EQ(outcome.out, off + "started=1\nstarted=0\nenabled=1,1 recent=1 sampled=1 name=" +
                             path_ + "\n" + off + "depth=2 caller=1\n");
  EXPECT_EQ(outcome.err, "");
  ExpectBurners(path_, {"burn_in_main", "burn_in_thread", "burn_in_child"});
}

TEST_F(Gperftools, AFilterChoosesThreadsAndASecondStartReplacesTheFile) {
  Relinked({"filter", path_, "burn", "thread", "stop", "start", path_, "burn", "stop"});
  ExpectBurners(path_ + ".old", {"burn_in_thread"});
  ExpectBurners(path_, {"burn_in_main"});
}

TEST_F(Gperftools, StartFailsOnABadPath) {
  EXPECT_EQ(Relinked({"start", path_ + "/missing/file", "stop"}).out, "started=0\n");
}

TEST_F(Gperftools, CpuprofileCoversExecutedProgramsUntilStopped) {
  const std::string command = DataPath("testing/api/relinked_host") + " thread";
  Relinked({"fork", "system", command, "stop", "burn"},
           {{"CPUPROFILE", path_}, {"CPUPROFILE_FREQUENCY", "125"}});
  ExpectBurners(path_, {"burn_in_child", "burn_in_thread"});
  EXPECT_EQ(ReadRecording(path_).header.period_ns, 8'000'000U);
}

TEST_F(Gperftools, RealtimeWithAnyValueCountsSleepAndABadRateIsIgnored) {
  const Outcome outcome =
      Relinked({"sleep"},
               {{"CPUPROFILE", path_}, {"CPUPROFILE_REALTIME", ""}, {"CPUPROFILE_FREQUENCY", "x"}});
  EXPECT_EQ(outcome.err, "");
  const Recording recording = ReadRecording(path_);
  EXPECT_EQ(recording.header.mode, format::Mode::kWall);
  EXPECT_EQ(recording.header.period_ns, 4'000'000U);
  EXPECT_GT(recording.Seconds(), 0.19);
}

TEST_F(Gperftools, ASignalSwitchesBetweenNumberedFiles) {
  Relinked({"switch", "thread", "switch", "burn", "switch", "fork"},
           {{"CPUPROFILE", path_}, {"CPUPROFILESIGNAL", std::to_string(SIGUSR2)}});
  EXPECT_FALSE(Exists(path_));
  ExpectBurners(path_ + ".0", {"burn_in_thread"});
  ExpectBurners(path_ + ".1", {"burn_in_child"});
}

// The signal may interrupt the loader or malloc, so its handler must need neither.
TEST_F(Gperftools, TheSwitchLoadsNothingInItsHandler) {
  const std::string log =
      Relinked({"switch", "burn"}, {{"CPUPROFILE", path_},
                                    {"CPUPROFILESIGNAL", std::to_string(SIGUSR2)},
                                    {"PROFRT_UNWINDER", "libunwind"},
                                    {"LD_DEBUG", "files"}})
          .err;
  EXPECT_LT(log.rfind("file=libunwind"), log.find("transferring control")) << log;
  ExpectBurners(path_ + ".0", {"burn_in_main"});
}

TEST_F(Gperftools, ABadSignalIsNamedAndTheHostRunsOn) {
  for (const std::string signal : {"9", "0", "99", "many"}) {
    const Outcome outcome = Relinked({}, {{"CPUPROFILE", path_}, {"CPUPROFILESIGNAL", signal}});
    EXPECT_TRUE(outcome.err.starts_with("profrt: CPUPROFILESIGNAL=" + signal)) << outcome.err;
  }
  EXPECT_FALSE(Exists(path_));
}

TEST_F(Gperftools, OurVariablesWin) {
  const Outcome outcome =
      Relinked({"start", other_, "stop", "burn"}, {{"PROFRT_OUT", path_},
                                                   {"PROFRT_HZ", "200"},
                                                   {"PROFRT_MODE", "cpu"},
                                                   {"CPUPROFILE", other_},
                                                   {"CPUPROFILE_FREQUENCY", "50"},
                                                   {"CPUPROFILE_REALTIME", "1"},
                                                   {"CPUPROFILESIGNAL", "12"}});
  EXPECT_EQ(outcome.out, "started=0\n");
  EXPECT_FALSE(Exists(other_));
  ExpectBurners(path_, {"burn_in_main"});
  EXPECT_EQ(ReadRecording(path_).header.period_ns, 5'000'000U);
  EXPECT_EQ(ReadRecording(path_).header.mode, format::Mode::kCpu);
}

TEST_F(Gperftools, TheRealOneInAnExecutedProgramCannotTruncateOurFile) {
  Relinked({"system", DataPath("testing/api/gperftools_host"), "burn"}, {{"CPUPROFILE", path_}});
  ExpectBurners(path_, {"burn_in_main"});
  EXPECT_TRUE(IsInTheirFormat(path_ + ".by-gperftools"));
}

class BothLoaded : public Gperftools, public ::testing::WithParamInterface<bool> {
 protected:
  static Outcome RunBoth(const Words& steps, Environment environment) {
    const bool are_we_first = GetParam();
    environment["LD_PRELOAD"] = are_we_first ? LibraryPath() : "libprofiler.so.0";
    return Succeed(are_we_first ? "gperftools_host" : "relinked_host", steps, environment);
  }
};

INSTANTIATE_TEST_SUITE_P(Orders, BothLoaded, ::testing::Bool());

TEST_P(BothLoaded, CallsGoToTheRealOneWhileProfrtOutIsOurs) {
  const Outcome outcome = RunBoth({"start", other_, "thread", "flush", "state", "stop", "burn"},
                                  {{"PROFRT_OUT", path_}});
  EXPECT_EQ(outcome.out, "started=1\nenabled=1,1 recent=1 sampled=1 name=" + other_ + "\n");
  EXPECT_TRUE(IsInTheirFormat(other_));
  ExpectBurners(path_, {"burn_in_thread", "burn_in_main"});
}

TEST_P(BothLoaded, CpuprofileIsLeftToTheRealOne) {
  RunBoth({"burn"}, {{"CPUPROFILE", path_}});
  EXPECT_TRUE(IsInTheirFormat(path_));
  EXPECT_FALSE(Exists(path_ + ".old") || Exists(path_ + ".by-gperftools"));
}

}  // namespace
}  // namespace profrt::testing
