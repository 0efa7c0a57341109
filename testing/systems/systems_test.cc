// The paths that profrt takes on other C libraries and kernels, forced on this one.

#include <dlfcn.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include <filesystem>
#include <fstream>

#include "testing/support/run.h"

namespace profrt::testing {
namespace {

std::string Here(const std::string& name) { return DataPath("testing/systems/" + name); }

// Copies a library into a new folder, with the first of each of these names misspelt.
std::filesystem::path CopyWithout(const std::filesystem::path& library,
                                  const std::vector<std::string>& names) {
  std::string bytes = Contents(library);
  for (const std::string& name : names) {
    const size_t at = bytes.find(name + '\0');
    EXPECT_NE(at, std::string::npos) << name;
    if (at != std::string::npos) bytes[at + name.size() - 1] = '?';
  }
  const std::filesystem::path folder = FreshPath("libraries");
  std::filesystem::create_directory(folder);
  std::ofstream(folder / library.filename()) << bytes;
  return folder / library.filename();
}

Environment WithLibcWithout(const std::vector<std::string>& names) {
  Dl_info libc = {};
  EXPECT_NE(dladdr(dlsym(RTLD_DEFAULT, "gnu_get_libc_version"), &libc), 0);
  return {{"LD_LIBRARY_PATH", CopyWithout(libc.dli_fname, names).parent_path()}};
}

TEST(OldGlibc, HooksOnFunctionsThatItLacksWorkOrRefuse) {
  const Environment old =
      WithLibcWithout({"close_range", "closefrom", "preadv2", "pwritev2", "sem_clockwait",
                       "pthread_cond_clockwait", "epoll_pwait2", "_Fork", "execveat",
                       "pthread_attr_setsigmask_np", "posix_spawn_file_actions_addclosefrom_np"});
  for (const char* scenario : {"descriptors", "waits", "processes", "refusals"}) {
    EXPECT_NE(Execute({Here("newer_calls_host"), scenario}, old).status, 0) << scenario;
    EXPECT_EQ(Profile({Here("newer_calls_host"), scenario}, old).outcome.err, "") << scenario;
  }
}

TEST(OldGlibc, ModulesAreFoundInTheLoadersLists) {
  const Environment old = {{"LD_PRELOAD", CopyWithout(LibraryPath(), {"_dl_find_object"})}};
  for (const char* way : {"deep", "many_namespaces"}) {
    SCOPED_TRACE(way);
    const Recording recording = Profile({DataPath("testing/plugins/plugin_host"), way,
                                         DataPath("testing/plugins/lib/libplugin.so"), "thread"},
                                        old)
                                    .recording;
    EXPECT_GT(recording.SecondsIn("Burn"), 0);
    EXPECT_EQ(recording.Seconds([](const Sample& s) { return s.Has("Burn") && !s.IsWhole(); }), 0);
  }
}

TEST(NewGlibc, SpawningForADescriptorIsNotedOrRefused) {
  const ProfiledRun run = Profile({Here("newer_calls_host"), "spawn_for_descriptor"});
  const bool is_there = dlsym(RTLD_DEFAULT, "pidfd_spawnp") != nullptr;
  EXPECT_EQ(std::stoi(run.outcome.out), is_there ? 0 : ENOSYS);
  EXPECT_EQ(run.recording.header.obstacles,
            is_there ? format::BitOf(format::Obstacle::kEnvironment) : 0);
}

// `program` runs itself again, prints "ran" and exits with 7.
void ExpectOneLine(const std::vector<std::string>& program, Environment environment,
                   const std::string& cause) {
  environment["LD_PRELOAD"] = LibraryPath();
  EXPECT_EQ(Execute(program, environment).err, "") << "with no profile asked for";
  const std::string path = environment["PROFRT_OUT"] = FreshPath("profile");
  const Outcome outcome = Execute(program, environment);
  EXPECT_EQ(outcome.status, W_EXITCODE(7, 0));
  EXPECT_EQ(outcome.out, "ran\n");
  EXPECT_THAT(outcome.err, ::testing::MatchesRegex("profrt: [^\n]*" + cause + "[^\n]*\n"));
  EXPECT_FALSE(std::filesystem::exists(path));
}

// Builds a program that also checks that no hook is in its way.
std::vector<std::string> BuildWith(const std::string& compiler) {
  const std::string program = FreshPath("program");
  std::ofstream(program + ".c") << R"(
      #define _GNU_SOURCE
      #include <dlfcn.h>
      #include <signal.h>
      #include <stdio.h>
      #include <string.h>
      #include <unistd.h>
      int IsHook(void* function) {
        Dl_info place;
        return dladdr(function, &place) && strstr(place.dli_fname, "libprofrt") != NULL;
      }
      int main(int argc, char** argv) {
        if (IsHook(sigaction) || IsHook(dlsym(RTLD_DEFAULT, "fork"))) return 1;
        // As bash does.
        for (char** entry = environ; *entry != NULL; ++entry) *(volatile char*)*entry = **entry;
        if (argc == 1) execl(argv[0], argv[0], "again", NULL);
        puts("ran");
        return 7;
      })";
  const Outcome built = Execute({compiler, "-fPIE", "-pie", "-o", program, program + ".c"});
  EXPECT_EQ(built.status, 0) << built.err;
  return {program};
}

TEST(UnfitLibc, TooOldAGlibcGetsOneLine) {
  ExpectOneLine(BuildWith("gcc"), WithLibcWithout({"fcntl64"}), "older than 2.28");
}

TEST(UnfitLibc, MuslGetsOneLine) {
  if (Execute({"sh", "-c", "command -v musl-gcc"}).status != 0) GTEST_SKIP() << "needs musl-gcc";
  ExpectOneLine(BuildWith("musl-gcc"), {}, "uses musl");
}

Environment OnUnknownKernel() {
  return {{"LD_PRELOAD", LibraryPath() + " " + Here("libunknown_kernel.so")}};
}

TEST(OldKernel, ATimerThatFiresInsideACallDoesNotShow) {
  for (const char* scenario : {"waits", "raw_waits", "socket_timeouts", "whole_transfers"})
    EXPECT_EQ(Profile({Here("cut_calls_host"), scenario}, OnUnknownKernel()).outcome.err, "");
}

TEST(OldKernel, WithNoTimersOneLineSaysSo) {
  const std::string path = FreshPath("profile");
  const Outcome outcome = Execute({Here("without_timers"), "env", "LD_PRELOAD=" + LibraryPath(),
                                   "sh", "-c", "/bin/true; exit 7"},
                                  {{"PROFRT_OUT", path}});
  EXPECT_EQ(outcome.status, W_EXITCODE(7, 0));
  EXPECT_THAT(outcome.err, ::testing::MatchesRegex("profrt: [^\n]*no POSIX timers[^\n]*\n"));
}

TEST(OldKernel, AFilterIsNoticedThoughItIsNotCounted) {
  if (geteuid() != 0) GTEST_SKIP() << "needs root";
  const std::string path = FreshPath("profile");
  const std::string script = R"(grep -v Seccomp_filters /proc/self/status >"$PROFRT_OUT.status"
      mount --bind "$PROFRT_OUT.status" /proc/$$/task/$$/status && LD_PRELOAD=$0 exec /bin/true)";
  const std::vector<std::string> program = {"unshare", "-m", "sh", "-c", script, LibraryPath()};
  if (Execute(program, {{"PROFRT_OUT", path}}).status != 0) GTEST_SKIP() << "cannot mount";
  const bool has_filter = prctl(PR_GET_SECCOMP) != 0;
  EXPECT_EQ(ReadRecording(path).header.inherited_filters, has_filter ? 1 : 0);

  std::vector<std::string> filtered = {Here("without_timers")};
  filtered.insert(filtered.end(), program.begin(), program.end());
  ASSERT_EQ(Execute(filtered, {{"PROFRT_OUT", path}}).status, 0);
  EXPECT_EQ(ReadRecording(path).header.inherited_filters, 1);
}

TEST(OldKernel, SamplesAndCancellationOutliveAHeldCall) {
  const ProfiledRun run = Profile({Here("cut_calls_host"), "ways_out"}, OnUnknownKernel());
  const double burned = std::stod(run.outcome.out);
  const double sampled = run.recording.Seconds(
      [](const Sample& s) { return s.Has("BurnAfterwards") && s.Label("imputed").empty(); });
  EXPECT_GT(sampled, 0);
  EXPECT_NEAR(run.recording.SecondsIn("BurnAfterwards"), burned,
              SamplingTolerance(burned, run.recording.period_seconds()));
}

}  // namespace
}  // namespace profrt::testing
