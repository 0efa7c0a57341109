// Runs each case of harness.h, and checks that it is undisturbed and that its claims hold.
//
// Every case runs with the default settings, and a share of them with each other setting. With
// HOSTS_ALL=1 every case runs with every setting, and with no profiler. HOSTS_PROGRAM and
// HOSTS_LIBRARY name other builds to try, such as those for musl.

#include <gtest/gtest.h>
#include <sys/wait.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <ctime>
#include <iterator>
#include <sstream>

#include "testing/support/run.h"

namespace profrt::testing {
namespace {

std::string VariableOr(const char* name, const std::string& usual) {
  return getenv(name) != nullptr ? getenv(name) : usual;
}
std::string Hosts() { return VariableOr("HOSTS_PROGRAM", DataPath("testing/hosts/hosts")); }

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
     {"wait",         "all_",      "block",   "cancel", "slow_",   "exec",
      "fork",         "inherited", "main_",   "no_e",   "raw_",    "seccomp",
      "sig",          "spawn",     "thread_", "vfork",  "foreign", "stack_overflow",
      "own_faults_p", "walk_",     "locks_",  "few_q",  "no_cycle"}},
    {"fast",
     {{"PROFRT_HZ", "2000"}},
     {"all_", "block", "exec", "fork_g", "forks", "inherited", "no_e", "no_sig", "perf", "seccomp",
      "signal_q", "tiny", "few_", "stack_overflow"}},
    // With the shortest period, nearly every fault of the host's brings a signal.
    {"faults",
     {{"PROFRT_MODE", "faults"}, {"PROFRT_FAULT_PERIOD", "2"}},
     {"all_", "block", "exec", "few_", "fork", "inherited", "no_e", "no_sig", "own_faults", "perf",
      "raw_", "seccomp", "signal_q", "spawn", "stack_overflow", "tiny", "vfork"}},
    {"libunwind",
     {{"PROFRT_UNWINDER", "libunwind"}},
     {"exceptions", "fibers", "junk", "fork_locks", "raw_block"}},
    {"sigprof", {{"PROFRT_SIGNAL", "PROF"}}, {"own_sigprof", "legacy", "default_still"}},
    {"signal60",
     {{"PROFRT_SIGNAL", "60"}},
     {"all_", "block", "inherited", "legacy", "mask_", "own_cpu", "own_rt", "queue_", "raw_",
      "sig"}},
    // A fault of ours is forced in every sample.
    {"drill",
     {{"LD_PRELOAD", "testing/faults/libprofrt_drill.so"}},
     {"own_faults_i",
      "own_faults_k",
      "own_faults_o",
      "own_faults_p",
      "own_faults_r",
      "actions_",
      "all_",
      "altstack",
      "autodisarm",
      "context_",
      "in_handler",
      "own_altstack",
      "raw_a",
      "raw_b",
      "small_",
      "stack_overflow",
      "throw_",
      "tiny",
      "handlers_swapped",
      "simultaneous_",
      "onstack_",
      "swapcontext_from",
      "backtrace_in",
      "legacy_"}},
    // The kernel gives no version, so the hooks expect the timer to cut calls short.
    {"old_kernel",
     {{"LD_PRELOAD", "testing/systems/libunknown_kernel.so"}},
     {"cancel_all", "atfork", "exec_f", "exec_s", "seccomp_s", "seccomp_no_c", "waits_st",
      "waits_tr"}},
    {"unprofiled", {{"LD_PRELOAD", ""}}, {}},
};

struct Trial {
  std::string host;
  const Setting* setting;
};
void PrintTo(const Trial& trial, std::ostream* out) { *out << trial.host; }

std::vector<std::string> CaseNames() {
  std::istringstream list(Execute({Hosts(), "--list"}).out);
  return {std::istream_iterator<std::string>(list), {}};
}

bool Selects(const Setting& setting, const std::string& host) {
  return std::ranges::any_of(setting.always,
                             [&](const std::string& start) { return host.starts_with(start); });
}

std::vector<Trial> Trials() {
  const std::vector<std::string> hosts = CaseNames();
  std::vector<Trial> trials;
  for (const Setting& setting : kSettings) {
    for (const std::string& host : hosts) {
      if (getenv("HOSTS_ALL") != nullptr || Selects(setting, host))
        trials.push_back({host, &setting});
    }
  }
  return trials;
}

TEST(Settings, SelectEveryCase) {
  const std::vector<std::string> hosts = CaseNames();
  ASSERT_FALSE(hosts.empty());
  for (const std::string& host : hosts) {
    EXPECT_TRUE(std::ranges::any_of(kSettings,
                                    [&](const Setting& setting) { return Selects(setting, host); }))
        << "no setting runs " << host;
  }
}

TEST(Settings, NameOnlyCasesThatExist) {
  const std::vector<std::string> hosts = CaseNames();
  for (const Setting& setting : kSettings) {
    for (const std::string& start : setting.always) {
      EXPECT_TRUE(std::ranges::any_of(
          hosts, [&](const std::string& host) { return host.starts_with(start); }))
          << setting.name << ": no case starts with " << start;
    }
  }
}

template <typename T>
T Next(std::istream& words) {
  T value = {};
  EXPECT_TRUE(words >> value);
  return value;
}

// What the program's own clocks say of one function. harness.h describes the fields.
struct Truth {
  double cpu;
  double elapsed;
  double calls;
  double apart;
};

Truth ReadTruth(std::istream& claim) {
  return {Next<double>(claim), Next<double>(claim), Next<double>(claim), Next<double>(claim)};
}

bool IsWall(const Recording& recording) { return recording.header.mode == format::Mode::kWall; }

double Expected(const Recording& recording, const Truth& truth) {
  return IsWall(recording) ? truth.elapsed : truth.cpu;
}

// Samples come at regular steps, so a call gets its due rounded up or down, however long it is.
// That is a coin's toss, with a variance of 1/4 at most, and many calls add up to a binomial.
// Allows 4.5 standard deviations, and a step for rounding.
double ToleranceAmong(double rivals, const Recording& recording, const Truth& truth) {
  double step = recording.period_seconds();
  double variance = truth.calls / 4;
  if (!IsWall(recording)) {
    timespec tick;
    clock_getres(CLOCK_MONOTONIC_COARSE, &tick);
    step = std::max(step, static_cast<double>(tick.tv_nsec) / 1e9);
    // A thread's clock stands still while it waits, so only the work between two calls can take a
    // sample from them. That is rare if there is little, but the sample may weigh two steps.
    variance = std::min(variance, 2 * truth.apart / step);
    // A thread that takes turns with others can run between ticks for a while, the longer the more
    // of them there are. Each end of a call is then seen late by about a step for every two.
    variance *= 1 + 2 * rivals * rivals;
  }
  return (4.5 * std::sqrt(variance) + 1) * step;
}

// No load excuses missing half.
double Tolerance(const Recording& recording, const Truth& truth) {
  if (truth.calls == 0) return 0;
  const double half = Expected(recording, truth) / 2;
  EXPECT_LT(ToleranceAmong(0, recording, truth), half) << "the case burns too little to be checked";
  return std::min(ToleranceAmong(truth.elapsed / truth.cpu - 1, recording, truth), half);
}

// What a case has said to expect besides samples, in seconds.
struct Allowances {
  double unseen = 0;  // Taken from the header.
  double late = 0;
  bool has_cut_stacks = false;
  double all_cpu = 0;  // Of the whole tree.
};

void ExpectTime(const Recording& recording, const std::string& function, const Truth& truth,
                const Allowances& allowances) {
  SCOPED_TRACE(function);
  const double sampled = recording.Seconds([&](const Sample& sample) {
    return sample.Has(function) || (allowances.has_cut_stacks && sample.Has("[unwind failed]"));
  });
  const double expected = Expected(recording, truth);
  const double tolerance = Tolerance(recording, truth);
  // On a crowded machine, ticks can miss the work that came before. That time goes to a later
  // stack, and must then say that it is overdue.
  const double borrowed = std::min(
      std::max(allowances.all_cpu - truth.cpu, 0.0), recording.Seconds([&](const Sample& sample) {
        return sample.Has(function) && sample.Label("imputed") == "overdue";
      }));
  EXPECT_LE(sampled, expected + allowances.late + borrowed + tolerance);
  // Unseen time is CPU time in either mode.
  EXPECT_GE(sampled + allowances.unseen,
            (allowances.unseen > 0 ? truth.cpu : expected) - tolerance);
}

// The CPU time that the header admits to having missed through a refusal.
double UnseenSeconds(const Recording& recording, format::Refusal refusal) {
  const format::Header& header = recording.header;
  if (refusal != format::kMemoryRefused)
    return static_cast<double>(header.losses[refusal].unseen_ns) / 1e9;
  // A thread with no record is in no loss's time, but the kernel's total has it.
  return static_cast<double>(header.real_cpu_ns) / 1e9 -
         (IsWall(recording) ? 0 : recording.Seconds());
}

void ExpectClaims(const Recording& recording, const std::string& burner, const Outcome& outcome) {
  const auto burned_where = [&](const Recording::Filter& filter) {
    return recording.Seconds([&](const Sample& s) { return s.Has(burner) && filter(s); });
  };
  Allowances allowances = {.all_cpu = outcome.cpu_seconds};
  std::istringstream lines(outcome.out);
  for (std::string line; std::getline(lines, line);) {
    SCOPED_TRACE(line);
    std::istringstream claim(line);
    const auto kind = Next<std::string>(claim);
    if (kind == "burned") {
      const Truth truth = ReadTruth(claim);
      ExpectTime(recording, burner, truth, allowances);
      // No time is both sampled and called unseen.
      if (allowances.unseen > 0) {
        EXPECT_LE(allowances.unseen + (IsWall(recording) ? 0 : recording.SecondsIn(burner)),
                  outcome.cpu_seconds + Tolerance(recording, truth));
      }
    } else if (kind == "function") {
      const auto function = Next<std::string>(claim);
      ExpectTime(recording, function, ReadTruth(claim), {.all_cpu = outcome.cpu_seconds});
    } else if (kind == "label") {
      const auto key = Next<std::string>(claim);
      const auto value = Next<std::string>(claim);
      EXPECT_GT(burned_where([&](const Sample& s) { return s.Label(key) == value; }), 0);
    } else if (kind == "caller") {
      const auto caller = Next<std::string>(claim);
      EXPECT_GT(burned_where([&](const Sample& s) { return s.Has(caller); }),
                0.98 * recording.SecondsIn(burner));
    } else if (kind == "leaf") {
      EXPECT_GT(burned_where([&](const Sample& s) { return s.stack[0] == burner; }),
                0.9 * recording.SecondsIn(burner));
    } else if (kind == "cut") {
      allowances.has_cut_stacks = true;
    } else if (kind == "late") {
      allowances.late = Next<double>(claim);
    } else {
      ASSERT_TRUE(kind == "refusal" || kind == "unseen");
      const auto refusal = static_cast<format::Refusal>(Next<uint32_t>(claim));
      EXPECT_GT(recording.header.losses[refusal].count, 0);
      EXPECT_NE(recording.header.losses[refusal].error, 0);
      allowances.unseen = UnseenSeconds(recording, refusal);
      if (kind == "unseen") {
        EXPECT_GE(allowances.unseen, Next<double>(claim));
      }
    }
  }
}

class HostsTest : public ::testing::TestWithParam<Trial> {};

TEST_P(HostsTest, IsUndisturbedAndFullySeen) {
  const auto& [host, setting] = GetParam();
  const std::string path = FreshPath("profile");
  Environment environment = setting->environment;
  environment.insert({{"LD_PRELOAD", VariableOr("HOSTS_LIBRARY", LibraryPath())},
                      {"PROFRT_OUT", path},
                      {"PROFRT_SIZE", "4M"}});
  const bool is_drill = setting->name == "drill";
  if (is_drill) environment["LD_PRELOAD"] = DataPath(environment["LD_PRELOAD"]);
  if (setting->name == "old_kernel")
    environment["LD_PRELOAD"] = LibraryPath() + " " + DataPath(environment["LD_PRELOAD"]);
  const Outcome outcome = Execute({Hosts(), host}, environment);
  if (outcome.status == W_EXITCODE(77, 0)) GTEST_SKIP() << outcome.err;
  ASSERT_EQ(outcome.status, 0) << outcome.err;
  ASSERT_NE(outcome.out.find("burned "), std::string::npos);
  if (!environment["LD_PRELOAD"].empty() && !outcome.out.starts_with("unreadable")) {
    const Recording recording = ReadRecording(path);
    // The claims are of time.
    if (recording.header.mode != format::Mode::kFaults)
      ExpectClaims(recording, "burn_" + host, outcome);
    if (is_drill) {
      // A child's exit is counted with no walk, and so with no fault.
      EXPECT_EQ(recording.Seconds([](const Sample& s) {
        return !s.Has("[truncated]") && s.Label("imputed") != "exit";
      }),
                0);
    }
  }
  unlink(path.c_str());
}

INSTANTIATE_TEST_SUITE_P(, HostsTest, ::testing::ValuesIn(Trials()), [](const auto& trial) {
  return trial.param.setting->name + "_" + trial.param.host;
});

}  // namespace
}  // namespace profrt::testing
