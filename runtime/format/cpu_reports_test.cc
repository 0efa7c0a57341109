#include "runtime/format/cpu_reports.h"

#include <gtest/gtest.h>

#include <vector>

namespace profrt::format {
namespace {

using State = CpuReport::State;

// Entries keep this exactly.
constexpr int64_t kMs = 1 << 20;

class CpuReportsTest : public ::testing::Test {
 protected:
  // A process's report, which is in the total.
  void Report(pid_t pid, int64_t nanoseconds, State state) {
    table_.AddToTotal(nanoseconds);
    table_.Put({pid, nanoseconds, state});
  }

  Header header_ = {};
  std::vector<uint64_t> words_ = std::vector<uint64_t>(2048);
  const CpuReports table_{header_, words_};
};

TEST_F(CpuReportsTest, IdleWorkersKeepTheirEntriesWhileThousandsComeAndGo) {
  for (pid_t worker = 100; worker < 164; ++worker) Report(worker, 50 * kMs, State::kRunning);
  for (pid_t pid = 200; pid < 20200; ++pid) {
    Report(pid, kMs, State::kExited);
    // Nobody reaps the others.
    if (pid % 2 == 0) table_.Reap(pid, kMs);
  }
  for (pid_t worker = 100; worker < 164; ++worker) table_.Reap(worker, 51 * kMs);
  EXPECT_EQ(header_.real_cpu_ns, (64 * 51 + 20000) * kMs);
}

TEST_F(CpuReportsTest, AProcessIsUnaccountedForFromItsExecUntilItJoinsOrIsReaped) {
  Report(7, kMs, State::kExecuted);
  Report(8, kMs, State::kExecuted);
  table_.Put({8, kMs, State::kExecuted});
  EXPECT_EQ(header_.unaccounted_processes, 2);
  table_.Put({7, kMs, State::kRunning});
  EXPECT_EQ(header_.unaccounted_processes, 1);
  EXPECT_EQ(table_.Reap(8, 5 * kMs), 0);
  EXPECT_EQ(header_.unaccounted_processes, 0);
  EXPECT_EQ(header_.unjoined_programs_ns, 4 * kMs);
  EXPECT_EQ(header_.real_cpu_ns, 6 * kMs);
}

TEST_F(CpuReportsTest, OnlyWhatFollowsAnExitIsTheKernelsWork) {
  Report(7, kMs, State::kExited);
  Report(8, kMs, State::kRunning);
  EXPECT_EQ(table_.Reap(7, 3 * kMs), 2 * kMs);
  EXPECT_EQ(table_.Reap(8, 3 * kMs), 0);
  EXPECT_EQ(header_.real_cpu_ns, 6 * kMs);
}

TEST_F(CpuReportsTest, AChildThatNeverReportedIsAddedWhole) {
  table_.Reap(7, 3 * kMs);
  EXPECT_EQ(header_.real_cpu_ns, 3 * kMs);
}

TEST_F(CpuReportsTest, AReportStaysRightWhenItsTimeWraps) {
  constexpr int64_t kAYear = int64_t{365} * 86400 * 1000 * kMs;
  Report(7, kAYear, State::kRunning);
  table_.Reap(7, kAYear + 5 * kMs);
  EXPECT_EQ(header_.real_cpu_ns, kAYear + 5 * kMs);
}

TEST_F(CpuReportsTest, AReportThatIsAheadOfTheKernelTakesNothingBack) {
  Report(7, 9 * kMs, State::kRunning);
  table_.Reap(7, 8 * kMs);
  EXPECT_EQ(header_.real_cpu_ns, 9 * kMs);
}

TEST_F(CpuReportsTest, AChildKnownByAnotherPidIsAddedOnce) {
  // It is pid 1 in its own namespace.
  table_.AddToTotal(6 * kMs);
  table_.Put({1, 6 * kMs, State::kRunning, /*is_unmatched=*/true});
  table_.AddUnmatched(6 * kMs);
  table_.Reap(4321, 8 * kMs);
  EXPECT_EQ(header_.real_cpu_ns, 8 * kMs);
  EXPECT_EQ(table_.TakeUnmatched(kMs), 0);
}

TEST_F(CpuReportsTest, UnmatchedTimeThatTheWrongReaperTookIsMadeUpByTheRightOne) {
  table_.AddToTotal(6 * kMs);
  table_.Put({7, 6 * kMs, State::kRunning, /*is_unmatched=*/true});
  table_.AddUnmatched(6 * kMs);
  table_.Reap(8, 2 * kMs);
  table_.Reap(7, 7 * kMs);
  EXPECT_EQ(header_.real_cpu_ns, 9 * kMs);
}

TEST_F(CpuReportsTest, TheTotalIsOnlyEverRaised) {
  table_.AddToTotal(5 * kMs);
  table_.RaiseTotalTo(4 * kMs);
  EXPECT_EQ(header_.real_cpu_ns, 5 * kMs);
  table_.RaiseTotalTo(7 * kMs);
  EXPECT_EQ(header_.real_cpu_ns, 7 * kMs);
}

TEST_F(CpuReportsTest, WhatIsReapedDuringAPauseIsPausedTime) {
  Report(7, 4 * kMs, State::kRunning);
  header_.paused_since_ns = 1;
  table_.Reap(7, 10 * kMs);
  header_.paused_since_ns = 0;
  table_.Reap(8, 3 * kMs);
  EXPECT_EQ(header_.real_cpu_ns, 13 * kMs);
  EXPECT_EQ(header_.paused_cpu_ns, 6 * kMs);
}

}  // namespace
}  // namespace profrt::format
