// A dlmopen plugin's calls get the same care as the host's.

#include <gtest/gtest.h>
#include <unistd.h>

#include <filesystem>
#include <set>
#include <sstream>

#include "testing/support/run.h"

namespace profrt::testing {
namespace {

const Environment kWall = {{"PROFRT_MODE", "wall"}};

std::string Host() { return DataPath("testing/plugins/plugin_host"); }
std::string Calls() { return DataPath("testing/plugins/libcalls.so"); }

ProfiledRun InPlugin(const std::string& scenario, const Environment& environment = {}) {
  ProfiledRun run = Profile({Host(), "namespace", Calls(), scenario}, environment);
  EXPECT_EQ(run.outcome.err, "") << scenario;
  return run;
}

TEST(StandIns, EveryHookHasOneOrAReason) {
  const std::set<std::string> excluded = {
      // Only a program calls it.
      "__libc_start_main",
      // They choose the namespace by the caller. A new libc is noticed without them.
      "dlopen", "dlmopen", "dl_iterate_phdr",
      // They allocate from that libc's heap.
      "pthread_attr_setsigmask_np", "posix_spawn_file_actions_addclosefrom_np",
      // They take that libc's locks, and no signal cuts them short.
      "pthread_cond_wait", "pthread_cond_timedwait", "pthread_cond_clockwait", "cnd_wait",
      "cnd_timedwait", "pthread_barrier_wait",
      // They only help to notice a thread that ticks miss.
      "clock_gettime", "clock", "getrusage",
      // In CPU mode our libc would not let them be cancelled. No signal cuts them short.
      "wait", "waitpid", "wait3", "wait4", "waitid"};
  const Outcome exports =
      Execute({"nm", "-Dj", "--defined-only", "--without-symbol-versions", LibraryPath()});
  ASSERT_EQ(exports.status, 0) << exports.err;
  std::istringstream names(Profile({Host(), "unhooked", "", exports.out}, kWall).outcome.out);
  std::set<std::string> unhooked;
  for (std::string name; names >> name;) unhooked.insert(name);
  EXPECT_EQ(unhooked, excluded);
}

TEST(StandIns, WallModeCutsNoCallShort) {
  for (const char* scenario : {"whole_write", "timed_waits", "raw_waits"})
    InPlugin(scenario, kWall);
}

TEST(StandIns, NoMoreIsLockedThanThroughOurOwnLibc) {
  const auto command = [](const char* way) {
    return std::vector<std::string>{Host(), way, Calls(), "lock_memory"};
  };
  const auto added_kilobytes = [&](const char* way) {
    return std::stod(Profile(command(way)).outcome.out) - std::stod(Execute(command(way)).out);
  };
  if (geteuid() != 0 || Execute(command("namespace")).out.empty())
    GTEST_SKIP() << "needs the right to lock memory";
  EXPECT_NEAR(added_kilobytes("namespace"), added_kilobytes("deep"), 1024);
  const ProfiledRun late =
      Profile(command("before_profiler"), {{"LATE_LIBRARY", LibraryPath()}}, Linkage::kLinked);
  EXPECT_NEAR(std::stod(late.outcome.out), std::stod(Profile(command("deep")).outcome.out), 1024);
}

TEST(StandIns, CallbacksAreSampled) {
  const ProfiledRun run = InPlugin("callbacks");
  double burned = 0;
  std::istringstream lines(run.outcome.out);
  for (double seconds = 0; lines >> seconds;) burned += seconds;
  EXPECT_NEAR(run.recording.SecondsIn("Burn"), burned, 3 * 4 * run.recording.period_seconds());
}

TEST(StandIns, ProgramsGetTheirArgumentsAndThePluginsEnvironment) {
  std::string expected;
  for (int i = 0; i < 9; ++i) expected += "own 1 2 3 4 5\n";
  EXPECT_EQ(InPlugin("start_programs").outcome.out, expected);
  EXPECT_EQ(InPlugin("start_programs", kWall).outcome.out, expected);
}

TEST(StandIns, AProgramThatCannotJoinIsNoted) {
  format::Header header = InPlugin("exec_unprofiled").recording.header;
  // The first process became that program, so it took no final reading.
  EXPECT_EQ(header.obstacles, format::BitOf(format::Obstacle::kEnvironment));
  EXPECT_EQ(header.awaits_final_reading, 1);
  EXPECT_EQ(header.lacks_final_reading, 1);
}

TEST(StandIns, AProgramJoinsAfterThePluginHasDroppedRoot) {
  if (geteuid() != 0) GTEST_SKIP() << "needs root";
  // Where the other user can read it.
  char folder[] = "/tmp/profrt_stand_ins_XXXXXX";
  ASSERT_NE(mkdtemp(folder), nullptr);
  std::filesystem::permissions(folder, std::filesystem::perms{0755});
  const std::string library = std::string(folder) + "/libprofrt.so";
  std::filesystem::copy_file(LibraryPath(), library);
  const ProfiledRun run = InPlugin("drop_root", {{"LD_PRELOAD", library}});
  std::filesystem::remove_all(folder);
  EXPECT_NEAR(run.recording.Seconds(), run.outcome.cpu_seconds, 8 * run.recording.period_seconds());
}

}  // namespace
}  // namespace profrt::testing
