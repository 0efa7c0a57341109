// Trouble with the profile's file ends the profile and not the host, whose own crashes stay its
// own.

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <sys/wait.h>

#include <filesystem>
#include <sstream>

#include "testing/support/run.h"

namespace profrt::testing {
namespace {

namespace fs = std::filesystem;
using ::testing::HasSubstr;

std::string Victim() { return DataPath("testing/faults/victim"); }

Environment Profiled(const std::string& path) {
  return {{"LD_PRELOAD", LibraryPath()}, {"PROFRT_OUT", path}, {"PROFRT_SIZE", "4M"}};
}

void ExpectOneLine(const Outcome& outcome, const std::string& path) {
  EXPECT_EQ(outcome.status, 0);
  EXPECT_EQ(outcome.out, "done\n");
  EXPECT_THAT(outcome.err, ::testing::StartsWith("profrt: stopped writing " + path + ": "));
  EXPECT_EQ(std::ranges::count(outcome.err, '\n'), 1) << outcome.err;
}

class Truncation : public ::testing::TestWithParam<std::string> {};

TEST_P(Truncation, EndsTheProfileWithOneLine) {
  for (const char* mode : {"cpu", "wall"}) {
    for (const char* size : {"0", "4096"}) {
      SCOPED_TRACE(std::string(mode) + " " + size);
      const std::string path = FreshPath("profile");
      Environment environment = Profiled(path);
      environment["PROFRT_MODE"] = mode;
      ExpectOneLine(Execute({Victim(), GetParam(), std::string("truncate $PROFRT_OUT -s ") + size},
                            environment),
                    path);
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Habits, Truncation,
                         ::testing::Values("plain", "blocks", "handles", "ignores", "resets-unseen",
                                           "handles-unseen"));

TEST(Overwriting, LeavesTheNewContentsAlone) {
  const std::string other = Profile({Victim(), "plain", "true"}).path;
  // With no truncation first, nothing ever faults.
  for (const std::string command : {"cp $OTHER $PROFRT_OUT", "cat $OTHER 1<>$PROFRT_OUT"}) {
    SCOPED_TRACE(command);
    const std::string path = FreshPath("profile");
    Environment environment = Profiled(path);
    environment["OTHER"] = other;
    // A sample that is under way at the first copy may still end there. The parent takes none until
    // after the second, and only then can find out.
    const std::string twice = command + "; sleep 0.3; " + command;
    ExpectOneLine(Execute({Victim(), "plain", twice}, environment), path);
    EXPECT_TRUE(Contents(path) == Contents(other));
  }
}

TEST(Overwriting, HarmsNoProgramThatIsJoining) {
  const std::string path = FreshPath("profile");
  const Program cutter({"sh", "-c", R"(until [ -s $0 ]; do :; done; cp $0 $0.whole
                                       while :; do cp $0.whole $0; done)",
                        path},
                       {});
  const Outcome outcome =
      Execute({"sh", "-c", "for i in $(seq 400); do /bin/true || exit 1; done"},
              {{"LD_PRELOAD", LibraryPath()}, {"PROFRT_OUT", path}, {"PROFRT_SIZE", "64K"}});
  EXPECT_EQ(outcome.status, 0) << outcome.err;
}

TEST(TheLine, IsNotWrittenIntoAFileThatHasTakenOverStandardError) {
  Environment environment = Profiled(FreshPath("profile"));
  const std::string data = environment["VICTIM_DATA"] = FreshPath("data");
  EXPECT_EQ(Execute({Victim(), "reuses-stderr", ": >$PROFRT_OUT"}, environment).out, "done\n");
  EXPECT_EQ(fs::file_size(data), 0);
}

TEST(CoreDump, HoldsTheHostsOwnFault) {
  if (!Contents("/proc/sys/kernel/core_pattern").starts_with("core"))
    GTEST_SKIP() << "cores do not go to the working directory";
  const std::string directory = FreshPath("cores");
  fs::create_directory(directory);
  const std::string path = FreshPath("profile");
  const Outcome crash = Execute({"env", "-C", directory, "prlimit", "--core=unlimited", "env",
                                 "LD_PRELOAD=" + DataPath("testing/faults/libprofrt_drill.so"),
                                 "PROFRT_OUT=" + path, "PROFRT_SIZE=1M", Victim(), "crash"});
  if (crash.err.starts_with("prlimit")) GTEST_SKIP() << crash.err;
  ASSERT_EQ(crash.status, SIGSEGV | WCOREFLAG);
  EXPECT_GT(ReadRecording(path).SecondsIn("[truncated]"), 0);
  const Outcome read =
      Execute({"gdb", "-nx", "-batch", "-ex", "backtrace", "-ex", "print $_siginfo.si_code", "-ex",
               "print $_siginfo._sifields._sigfault.si_addr", Victim(),
               fs::directory_iterator(directory)->path()});
  EXPECT_THAT(read.out, ::testing::ContainsRegex("#0 [^\n]*Crash[^\n]*\n#1 [^\n]*main"));
  EXPECT_THAT(read.out, HasSubstr("$1 = 1\n$2 = (void *) 0x1234\n"));
}

TEST(Debugger, DoesNotStopAtSamples) {
  const std::string path = FreshPath("profile");
  const Outcome outcome =
      Execute({"gdb", "-nx", "-batch", "-ex",
               "set exec-wrapper env LD_PRELOAD=" + LibraryPath() + " PROFRT_OUT=" + path, "-ex",
               "run", "--args", Victim(), "crash"});
  if (outcome.err.find("ptrace") != std::string::npos) GTEST_SKIP() << outcome.err;
  EXPECT_THAT(outcome.out, ::testing::ContainsRegex("received signal SIGSEGV[^\n]*\n[^\n]*Crash"));
  EXPECT_GT(ReadRecording(path).SecondsIn("Burn"), 0);
}

TEST(LockedMemory, LeavesOutTheProfile) {
  for (const std::string how : {"root", "user", "threads", "blind", "later"}) {
    SCOPED_TRACE(how);
    const std::string path = FreshPath("profile");
    const Outcome outcome = Execute(
        {Victim(), "lock", how},
        {{"LD_PRELOAD", LibraryPath()}, {how == "later" ? "VICTIM_DATA" : "PROFRT_OUT", path}});
    if (outcome.status == W_EXITCODE(77, 0)) GTEST_SKIP() << "the limit is lower than usual";
    ASSERT_EQ(outcome.status, 0) << outcome.err;
    double seconds = 0;
    int locked_kib = 0;
    std::istringstream(outcome.out) >> seconds >> locked_kib;
    EXPECT_THAT(locked_kib, ::testing::AllOf(::testing::Gt(0), ::testing::Le(8 << 10)));
    const Recording recording = ReadRecording(path);
    EXPECT_NEAR(recording.SecondsIn("Burn"), seconds, 3 * recording.period_seconds());
  }
}

// A program then starts under any RLIMIT_STACK that lets the loader preload a library.
TEST(SmallStack, LoadingAndJoiningTakeNoMoreThanTheLoader) {
  const auto depth = [](const std::vector<std::string>& argv, const Environment& environment) {
    const Outcome outcome = Execute(argv, environment);
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    return std::stoi(outcome.out);
  };
  // The loader copies the library's path to the stack.
  const int loader = depth({Victim(), "depth"}, {{"LD_PRELOAD", "libm.so.6"}}) +
                     static_cast<int>(LibraryPath().size());
  EXPECT_LE(depth({Victim(), "depth"}, Profiled(FreshPath("first"))), loader);
  EXPECT_LE(depth({"env", Victim(), "depth"}, Profiled(FreshPath("joined"))), loader);
}

}  // namespace
}  // namespace profrt::testing
