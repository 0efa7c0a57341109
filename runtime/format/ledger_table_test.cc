#include "runtime/format/ledger_table.h"

#include <gtest/gtest.h>

#include <vector>

namespace profrt::format {
namespace {

using State = LedgerEntry::State;

// Entries keep this exactly.
constexpr int64_t kMs = 1 << 20;

class LedgerTableTest : public ::testing::Test {
 protected:
  // A process's report, which is in the total.
  void Report(pid_t pid, int64_t nanoseconds, State state) {
    table_.AddToTotal(nanoseconds);
    table_.Put({pid, nanoseconds, state});
  }

  Header header_ = {};
  std::vector<uint64_t> words_ = std::vector<uint64_t>(2048);
  const LedgerTable table_{header_, words_};
};

TEST_F(LedgerTableTest, IdleWorkersKeepTheirEntriesWhileThousandsComeAndGo) {
  for (pid_t worker = 100; worker < 164; ++worker) Report(worker, 50 * kMs, State::kRunning);
  for (pid_t pid = 200; pid < 20200; ++pid) {
    Report(pid, kMs, State::kExited);
    // Nobody reaps the others.
    if (pid % 2 == 0) table_.Reap(pid, kMs);
  }
  for (pid_t worker = 100; worker < 164; ++worker) table_.Reap(worker, 51 * kMs);
  EXPECT_EQ(header_.real_cpu_ns, (64 * 51 + 20000) * kMs);
}

TEST_F(LedgerTableTest, AProcessIsUnaccountedForFromItsExecUntilItJoinsOrIsReaped) {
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

TEST_F(LedgerTableTest, OnlyWhatFollowsAnExitIsTheKernelsWork) {
  Report(7, kMs, State::kExited);
  Report(8, kMs, State::kRunning);
  EXPECT_EQ(table_.Reap(7, 3 * kMs), 2 * kMs);
  EXPECT_EQ(table_.Reap(8, 3 * kMs), 0);
  EXPECT_EQ(header_.real_cpu_ns, 6 * kMs);
}

}  // namespace
}  // namespace profrt::format
