// Runs each case of harness.h, and checks that it is undisturbed and that its claims hold.
//
// Every case runs with the default settings, and a share of them with each other setting. With
// HOSTS_ALL=1 every case runs with every setting, and with no profiler.

#include <gtest/gtest.h>
#include <sys/wait.h>

#include <cmath>
#include <cstdlib>
#include <sstream>

#include "testing/support/run.h"

namespace profrt::testing {
namespace {

constexpr char kHosts[] = "testing/hosts/hosts";

struct Setting {
  std::string name;
  Environment environment;
  // The starts of the names of the cases that always run with it.
  std::vector<std::string> always;
};

const std::vector<Setting> kSettings = {
    {"default", {}, {""}},
    {"wall",
     {{"PROFRT_MODE", "wall"}},
     {"wait", "all_", "block", "cancel", "slow_", "exec", "fork", "inherited", "main_", "no_e",
      "raw_", "seccomp", "sig", "spawn", "thread_", "vfork", "foreign", "stack_overflow"}},
    {"fast",
     {{"PROFRT_HZ", "2000"}},
     {"all_", "block", "exec", "fork_g", "forks", "inherited", "no_e", "no_sig", "perf", "seccomp",
      "signal_q", "tiny", "few_", "stack_overflow"}},
    {"libunwind",
     {{"PROFRT_UNWINDER", "libunwind"}},
     {"exceptions", "fibers", "junk", "fork_locks", "raw_block"}},
    {"sigprof", {{"PROFRT_SIGNAL", "PROF"}}, {"own_sigprof", "legacy", "default_still"}},
    {"unprofiled", {{"LD_PRELOAD", ""}}, {}},
};

struct Trial {
  std::string host;
  const Setting* setting;
};
void PrintTo(const Trial& trial, std::ostream* out) { *out << trial.host; }

std::vector<Trial> Trials() {
  const std::string names = Execute({DataPath(kHosts), "--list"}).out;
  std::vector<Trial> trials;
  for (const Setting& setting : kSettings) {
    std::istringstream list(names);
    for (std::string host; list >> host;) {
      bool is_wanted = getenv("HOSTS_ALL") != nullptr;
      for (const std::string& start : setting.always) is_wanted |= host.starts_with(start);
      if (is_wanted) trials.push_back({host, &setting});
    }
  }
  return trials;
}

template <typename T>
T Next(std::istream& words) {
  T value = {};
  EXPECT_TRUE(words >> value);
  return value;
}

void ExpectTime(const Recording& recording, const std::string& function, std::istream& claim) {
  const auto cpu = Next<double>(claim);
  const auto elapsed = Next<double>(claim);
  const double expected = recording.header.mode == format::Mode::kWall ? elapsed : cpu;
  double tolerance = 0.2 * expected;
  // Brief bursts between other work are each caught or missed by chance.
  if (double calls = 0; claim >> calls && recording.header.mode == format::Mode::kWall) {
    tolerance = std::max(tolerance, 4.5 * std::sqrt(calls / 4) * recording.period_seconds());
  }
  EXPECT_NEAR(recording.SecondsIn(function), expected, tolerance) << function;
}

void ExpectClaims(const Recording& recording, const std::string& burner,
                  const std::string& claims) {
  const auto burned_where = [&](const Recording::Filter& filter) {
    return recording.Seconds([&](const Sample& s) { return s.Has(burner) && filter(s); });
  };
  bool may_be_missed = false;
  std::istringstream lines(claims);
  for (std::string line; std::getline(lines, line);) {
    SCOPED_TRACE(line);
    std::istringstream claim(line);
    const auto kind = Next<std::string>(claim);
    if (kind == "burned") {
      if (!may_be_missed) ExpectTime(recording, burner, claim);
    } else if (kind == "function") {
      ExpectTime(recording, Next<std::string>(claim), claim);
    } else if (kind == "label") {
      const auto key = Next<std::string>(claim);
      const auto value = Next<std::string>(claim);
      EXPECT_GT(burned_where([&](const Sample& s) { return s.Label(key) == value; }), 0);
    } else if (kind == "caller") {
      const auto caller = Next<std::string>(claim);
      EXPECT_GT(burned_where([&](const Sample& s) { return s.Has(caller); }),
                0.98 * recording.SecondsIn(burner));
    } else {
      ASSERT_TRUE(kind == "refusal" || kind == "unseen");
      const format::Loss& loss = recording.header.losses[Next<int>(claim)];
      may_be_missed = true;
      EXPECT_GT(loss.count, 0);
      EXPECT_NE(loss.error, 0);
      if (kind == "unseen") {
        EXPECT_GE(static_cast<double>(loss.unseen_ns) / 1e9, Next<double>(claim));
      }
    }
  }
}

class HostsTest : public ::testing::TestWithParam<Trial> {};

TEST_P(HostsTest, IsUndisturbedAndFullySeen) {
  const auto& [host, setting] = GetParam();
  const std::string path = FreshPath("profile");
  Environment environment = setting->environment;
  environment.insert({{"LD_PRELOAD", LibraryPath()}, {"PROFRT_OUT", path}, {"PROFRT_SIZE", "4M"}});
  const Outcome outcome = Execute({DataPath(kHosts), host}, environment);
  if (outcome.status == W_EXITCODE(77, 0)) GTEST_SKIP() << outcome.err;
  ASSERT_EQ(outcome.status, 0) << outcome.err;
  ASSERT_NE(outcome.out.find("burned "), std::string::npos);
  if (!environment["LD_PRELOAD"].empty() && !outcome.out.starts_with("unreadable")) {
    ExpectClaims(ReadRecording(path), "burn_" + host, outcome.out);
  }
  unlink(path.c_str());
}

INSTANTIATE_TEST_SUITE_P(, HostsTest, ::testing::ValuesIn(Trials()), [](const auto& trial) {
  return trial.param.setting->name + "_" + trial.param.host;
});

}  // namespace
}  // namespace profrt::testing
