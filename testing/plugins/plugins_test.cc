// Code that goes round the hooks: deep-bound and dlmopen plugins, and threads that no hook saw.

#include <gtest/gtest.h>

#include <algorithm>
#include <filesystem>
#include <sstream>

#include "testing/support/run.h"

namespace profrt::testing {
namespace {

// Found through the host's RUNPATH, so only if the loader sees the real caller.
constexpr char kPlugin[] = "libplugin.so";

std::string Here(const std::string& name) { return DataPath("testing/plugins/" + name); }

// Not through a link, as $ORIGIN is where the file really is.
std::string Host() { return std::filesystem::canonical(Here("plugin_host")); }

// The program prints the seconds of each stretch, and a stretch's samples are evenly spaced. So
// each end of one may be off by a period, or by a tick that came late.
void ExpectNear(const ProfiledRun& run, double seen) {
  double truth = 0;
  int stretches = 0;
  std::istringstream lines(run.outcome.out);
  for (double seconds = 0; lines >> seconds; ++stretches) truth += seconds;
  ASSERT_GT(stretches, 0);
  EXPECT_NEAR(seen, truth, 4 * stretches * run.recording.period_seconds());
}

void ExpectBurnSeen(const ProfiledRun& run) { ExpectNear(run, run.recording.SecondsIn("Burn")); }

class PluginScenario : public ::testing::TestWithParam<std::tuple<std::string, std::string>> {};

TEST_P(PluginScenario, RunsAsItWouldAndIsSampled) {
  const auto& [way, scenario] = GetParam();
  const ProfiledRun run =
      Profile({Host(), way, kPlugin, scenario}, {{"LATE_LIBRARY", LibraryPath()}},
              way.ends_with("_profiler") ? Linkage::kLinked : Linkage::kPreloaded);
  EXPECT_EQ(run.outcome.err, "");
  ExpectBurnSeen(run);
}

std::string NameOf(const ::testing::TestParamInfo<PluginScenario::ParamType>& test) {
  return std::get<0>(test.param) + "_" + std::get<1>(test.param);
}

INSTANTIATE_TEST_SUITE_P(
    Calls, PluginScenario,
    ::testing::Combine(::testing::Values("deep", "namespace"),
                       ::testing::Values("thread", "c11_thread", "fork", "vfork", "cancel",
                                         "reset_signals", "reset_signals_raw", "alternate_stack",
                                         "keys", "prctl_filter", "seccomp_filter",
                                         "filters_around_vfork")),
    NameOf);

INSTANTIATE_TEST_SUITE_P(LateLoad, PluginScenario,
                         ::testing::Combine(::testing::Values("after_profiler", "before_profiler"),
                                            ::testing::Values("vfork", "reset_signals_raw",
                                                              "prctl_filter", "seccomp_filter",
                                                              "filters_around_vfork")),
                         NameOf);

INSTANTIATE_TEST_SUITE_P(
    Ways, PluginScenario,
    ::testing::Combine(::testing::Values("deep_lazy", "deep_in_child", "namespace_lazy",
                                         "namespace_in_child", "many_namespaces"),
                       ::testing::Values("thread")),
    NameOf);

class Plugin : public ::testing::TestWithParam<std::string> {};

TEST_P(Plugin, AThreadThatItsConstructorJoinsIsSampledWhole) {
  const ProfiledRun run =
      Profile({Host(), GetParam(), kPlugin, "nothing"}, {{"IN_CONSTRUCTOR", "1"}});
  ExpectNear(run, run.recording.Seconds(
                      [](const Sample& sample) { return sample.Has("Burn") && sample.IsWhole(); }));
}

TEST_P(Plugin, WallModeCountsItsWaitsAndCutsNoneShort) {
  const ProfiledRun run =
      Profile({Host(), GetParam(), kPlugin, "waits"}, {{"PROFRT_MODE", "wall"}});
  const double waited = std::stod(run.outcome.out);
  EXPECT_NEAR(run.recording.SecondsIn("Wait"), waited,
              SamplingTolerance(waited, run.recording.period_seconds()));
}

TEST_P(Plugin, CancelsInWallMode) {
  EXPECT_GT(Profile({Host(), GetParam(), kPlugin, "cancel"}, {{"PROFRT_MODE", "wall"}})
                .recording.SecondsIn("Burn"),
            0.1);
}

TEST_P(Plugin, OriginRunpathRpathAndNextMeanTheRealCaller) {
  const std::string rpath_host = std::filesystem::canonical(Here("rpath_host"));
  for (const std::string& host : {Host(), rpath_host}) {
    for (const char* name : {kPlugin, "$ORIGIN/lib/libplugin.so"})
      EXPECT_EQ(Profile({host, "resolve", name, GetParam()}).outcome.out, "1 1 1\n") << name;
  }
}

INSTANTIATE_TEST_SUITE_P(, Plugin, ::testing::Values("deep", "namespace"),
                         [](const auto& test) { return test.param; });

// ASan stands between the caller and dlopen itself, so less resolves, with profrt or without.
TEST(Loader, ResolvesUnderAsanAsItDoesAlone) {
  const std::string host = FreshPath("asan_host");
  const std::string folder = std::filesystem::path(Host()).parent_path() / "lib";
  const Outcome build =
      Execute({"g++", "-fsanitize=address", "-I.", "testing/plugins/plugin_host.cc", "-o", host,
               "-Wl,--disable-new-dtags,-rpath," + folder});
  ASSERT_EQ(build.status, 0) << build.err;
  for (const char* way : {"plain", "namespace"}) {
    const Environment settings = {{"ASAN_OPTIONS", "detect_leaks=0"}};
    const Outcome alone = Execute({host, "resolve", kPlugin, way}, settings);
    if (alone.status != 0) GTEST_SKIP() << "the sanitizer does not work on this kernel";
    EXPECT_TRUE(alone.out.starts_with("1 1")) << alone.out;
    EXPECT_EQ(Profile({host, "resolve", kPlugin, way}, settings).outcome.out, alone.out);
  }
}

TEST(Loader, LibcsOwnHandleLeadsToTheHooks) {
  for (const char* part : {"libc.so.6", "libpthread.so.0"})
    ExpectBurnSeen(Profile({Host(), "handle", kPlugin, part}));
}

TEST(Loader, SamplingOutlivesTheFirstCancellationOfEachLibc) {
  ExpectBurnSeen(Profile({Host(), "both_libcs", kPlugin, "cancel"}));
}

TEST(Loader, ACopyOfTheLibraryInAnotherNamespaceCountsNothingTwice) {
  ExpectBurnSeen(Profile({Here("unseen_host"), "in_namespace", LibraryPath()}));
}

TEST(Loader, PluginsLoadWhereSymbolsCannotBeChanged) {
  EXPECT_EQ(Profile({Host(), "read_only", kPlugin, "nothing"}).outcome.err, "");
}

TEST(Interposer, KeepsItsCallsAndIsNotLedBackToItself) {
  const ProfiledRun run = Profile({Host(), "deep_then_own_calls", kPlugin, "thread"},
                                  {{"LD_PRELOAD", LibraryPath() + " " + Here("libinterposer.so")}});
  // The plugin's calls go round it, as they are meant to.
  EXPECT_EQ(run.outcome.err, "pthread_create\n__sigaction\n");
  ExpectBurnSeen(run);
}

TEST(Interposer, StaysInTheChainWhereDlsymGivesOldVersions) {
  const std::string both = LibraryPath() + " " + Here("libold_dlsym.so");
  EXPECT_EQ(Profile({Host(), "timer", "", ""}, {{"LD_PRELOAD", both}}).outcome.err, "");
  EXPECT_EQ(
      Profile({Host(), "timer", "", ""}, {{"LD_PRELOAD", both + " " + Here("libinterposer.so")}})
          .outcome.err,
      "timer_create\n");
}

ProfiledRun Unseen(const std::string& scenario) {
  ProfiledRun run = Profile({Here("unseen_host"), scenario});
  EXPECT_EQ(run.outcome.err, "");
  return run;
}

ProfiledRun LoadedLate(const std::string& scenario) {
  return Profile({Here("unseen_host"), scenario, LibraryPath()}, {}, Linkage::kLinked);
}

TEST(UnseenThread, IsAdoptedAndLeavesNothingBehind) { ExpectBurnSeen(Unseen("unseen")); }
TEST(UnseenThread, IsAdoptedInAChild) { ExpectBurnSeen(Unseen("unseen_in_child")); }
TEST(UnseenThread, LosesItsTimerThoughItWasNeverSampled) { Unseen("idle"); }
TEST(UnseenThread, IsToldFromThoseThatComeAndGo) { Unseen("churn"); }

TEST(UnseenThread, GlibcsWorkersAreSampledThoughTheCallerOnlyWaits) {
  const ProfiledRun run = Unseen("aio");
  ExpectNear(run, run.recording.Seconds([](const Sample& sample) {
    return sample.Label("tid") != sample.Label("pid");
  }));
  Unseen("lookup");
}

TEST(UnseenThread, ABareCloneIsLeftAlone) {
  Unseen("bare_clone");
  LoadedLate("bare_clone");
}

TEST(UnseenThread, TheKernelsWorkerIsLeftAlone) {
  if (!Unseen("io_uring").outcome.out.empty()) GTEST_SKIP() << "io_uring is not available";
}

TEST(LateLoad, ADeepBoundLibraryDoesNotForwardToItself) { ExpectBurnSeen(LoadedLate("late_deep")); }

// As under gVisor.
TEST(LateLoad, IsRefusedWhereASampleCouldOutlastAnExec) {
  const Outcome outcome = Execute({Host(), "after_profiler", kPlugin, "nothing"},
                                  {{"LD_PRELOAD", DataPath("testing/systems/libunknown_kernel.so")},
                                   {"LATE_LIBRARY", LibraryPath()},
                                   {"PROFRT_OUT", FreshPath("profile")}});
  EXPECT_EQ(outcome.status, 0);
  EXPECT_NE(outcome.err.find("needs the library linked or preloaded"), std::string::npos)
      << outcome.err;
}

TEST(LateLoad, LaterThreadsAreSampledAndCancellingEndsNothing) {
  ExpectBurnSeen(LoadedLate("late"));
}

}  // namespace
}  // namespace profrt::testing
