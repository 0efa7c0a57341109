#include "runtime/store/cpu_reporter.h"

#include <fcntl.h>
#include <sys/resource.h>

#include <algorithm>
#include <cerrno>
#include <optional>
#include <utility>

#include "runtime/base/files.h"
#include "runtime/base/placement.h"
#include "runtime/base/syscall.h"

namespace profrt {
namespace {

using format::CpuReport;
using format::CpuReports;

[[gnu::always_inline]] inline CpuReports TableOf(const Store& store) {
  return {store.header(), store.cpu_reports()};
}

// 0 if unknown.
PROFRT_FORK_PATH int64_t ReapedChildrenNs() {
  rusage usage = {};
  Syscall(SYS_getrusage, RUSAGE_CHILDREN, &usage);
  return format::UsedNs(usage);
}

pid_t ParentPid() { return static_cast<pid_t>(Syscall(SYS_getppid)); }

// It is in another pid namespace, or leaves the reaping to libc.
bool ParentLacksOurPid(const CpuReports& table) {
  const pid_t parent = ParentPid();
  return parent == 0 || (parent > 0 && table.Find(parent).value_or(CpuReport{}).state ==
                                           CpuReport::State::kAwaitsShell);
}

// Such as a shell between two programs that are linked with the library.
bool HasUnprofiledParent(const CpuReports& table) {
  const pid_t parent = ParentPid();
  if (parent <= 1) return false;
  const std::optional<CpuReport> entry = table.Find(parent);
  return !entry || entry->state == CpuReport::State::kExecuted;
}

// What wait4 would give for another process, were it to end now. Empty if it is gone.
std::optional<int64_t> UsedSoFarNs(pid_t pid) {
  constexpr unsigned kProcessScheduler = 2;
  const int64_t own_ns =
      ReadClock(static_cast<clockid_t>(~static_cast<unsigned>(pid) << 3 | kProcessScheduler));
  if (own_ns < 0) return std::nullopt;
  FixedText<32> path = {"/proc/"};
  const ProcStat stat(path.AppendNumber(pid).Append("/stat").c_str());
  const uint64_t children_ticks = stat.Number(16) + stat.Number(17);  // cutime and cstime.
  constexpr int64_t kUserTickNs = kNanosPerSecond / 100;
  return own_ns + static_cast<int64_t>(children_ticks) * kUserTickNs;
}

// Gives each child an entry as if it had reported its time so far, which is not of this run.
void ExcuseChildren(const CpuReports& table) {
  ForEachProcEntry("/proc/self/task", [&](pid_t tid) {
    FixedText<48> path = {"/proc/self/task/"};
    FindLine(path.AppendNumber(tid).Append("/children").c_str(), [&](std::string_view line) {
      // Each pid ends in a space, which one that was cut lacks.
      for (std::optional<uint64_t> number; (number = ConsumeNumber(line)) && !line.empty();) {
        const auto child = static_cast<pid_t>(*number);
        if (const std::optional<int64_t> used_ns = UsedSoFarNs(child)) {
          table.PutIfAbsent({child, *used_ns});
        }
        line.remove_prefix(1);
      }
      return true;
    });
  });
}

}  // namespace

PROFRT_FORK_PATH void CpuReporter::Reset(pid_t pid, int64_t reported_ns, int64_t children_ns) {
  pid_ = pid;
  is_first_ = false;
  earlier_children_ns_ = -1;
  due_in_ns_.store(0, std::memory_order_relaxed);
  due_unsampled_ns_.store(0, std::memory_order_relaxed);
  was_paused_.store(false, std::memory_order_relaxed);
  reported_ns_.store(reported_ns, std::memory_order_relaxed);
  children_ns_.store(children_ns, std::memory_order_relaxed);
  accounted_children_ns_.store(children_ns, std::memory_order_relaxed);
  shells_.store(0, std::memory_order_relaxed);
  state_.store(State::kRunning, std::memory_order_relaxed);
}

void CpuReporter::AwaitFinalReading(const Store& store) {
  is_first_ = TableOf(store).BeganTheRun(pid_);
  if (is_first_) Shared(store.header().awaits_final_reading) = 1;
}

int64_t CpuReporter::StartAtLoad(const Store& store, pid_t pid) {
  const CpuReports table = TableOf(store);
  const bool is_descendant = !table.BeganTheRun(pid) && store.is_inherited();
  const int64_t children_ns = ReapedChildrenNs();
  const int64_t own_ns = ReadClock(CLOCK_PROCESS_CPUTIME_ID);
  const std::optional<CpuReport> entry = table.Find(pid);
  // An entry that is ahead of us, or whose process has ended, was left by an earlier owner of this
  // pid.
  const int64_t unreported_ns = entry ? entry->Unreported(own_ns + children_ns) : -1;
  const bool is_ours = unreported_ns >= 0 && entry->state != State::kExited;
  was_executed_ = is_descendant;
  is_unmatched_ =
      is_descendant && (pid == 1 || (is_ours ? entry->is_unmatched : ParentLacksOurPid(table)));
  Reset(pid, is_ours ? std::max<int64_t>(own_ns - unreported_ns, 0) : 0, children_ns);
  if (!is_descendant) earlier_children_ns_ = children_ns;
  AwaitFinalReading(store);
  // Children can then tell that their parent is profiled.
  Publish(store, 0, 0);
  // Read again, as the first touch of the file is a good part of a brief program's time.
  return is_descendant ? ReadClock(CLOCK_PROCESS_CPUTIME_ID) - reported_ns_ : 0;
}

void CpuReporter::StartNow(const Store& store, pid_t pid) {
  is_unmatched_ = was_executed_ = is_forked_ = false;
  ExcuseChildren(TableOf(store));
  Reset(pid, std::max<int64_t>(ReadClock(CLOCK_PROCESS_CPUTIME_ID), 0), ReapedChildrenNs());
  AwaitFinalReading(store);
  Publish(store, 0, 0);
}

PROFRT_FORK_PATH void CpuReporter::StartInChild(pid_t pid) {
  is_forked_ = true;
  is_unmatched_ = pid == 1 || has_foreign_children_;
  has_foreign_children_.store(false, std::memory_order_relaxed);
  was_executed_ = false;
  Reset(pid, 0, 0);
  has_brief_siblings_ = has_reaped_brief_child_.load(std::memory_order_relaxed);
  has_reaped_brief_child_.store(false, std::memory_order_relaxed);
}

PROFRT_FORK_PATH void CpuReporter::Publish(const Store& store, int64_t own_ns,
                                           int64_t children_ns) {
  const CpuReports table = TableOf(store);
  const int64_t own_added_ns = Raise(reported_ns_, own_ns);
  const int64_t children_added_ns = Raise(children_ns_, children_ns);
  if (own_added_ns != 0) {
    const int64_t due_in_ns = due_in_ns_;
    const int64_t sampled_ns = due_unsampled_ns_.exchange(due_in_ns) - due_in_ns;
    const bool was_paused = was_paused_.exchange(store.IsPaused()) || store.IsPaused();
    table.AddToTotal(own_added_ns, was_paused ? own_added_ns - sampled_ns : 0);
  }
  const State state =
      state_ == State::kRunning && shells_ != 0 ? State::kAwaitsShell : state_.load();
  table.Put({pid_, reported_ns_ + children_ns_, state, is_unmatched_});
  if (is_unmatched_) table.AddUnmatched(own_added_ns + children_added_ns);
}

PROFRT_FORK_PATH void CpuReporter::RaiseTotal(const Store& store) const {
  if (earlier_children_ns_ < 0) return;
  TableOf(store).RaiseTotalTo(reported_ns_ + children_ns_ - earlier_children_ns_);
}

void CpuReporter::NotePaused(const Store& store, int64_t nanoseconds, size_t thread_count) {
  was_paused_ = true;
  due_unsampled_ns_ -= nanoseconds;
  if (due_in_ns_.fetch_sub(nanoseconds) <= nanoseconds) ReadClocks(store, thread_count);
}

PROFRT_FORK_PATH bool CpuReporter::Settle(const Store& store, size_t thread_count) {
  if (!ReadClocks(store, thread_count)) return false;
  if (is_first_) {
    Shared(store.header().end_time_ns) = std::max<int64_t>(ReadClock(CLOCK_REALTIME), 0);
    Shared(store.header().awaits_final_reading) = 0;
  }
  return true;
}

PROFRT_FORK_PATH bool CpuReporter::ReadClocks(const Store& store, size_t thread_count) {
  const int64_t own_ns = ReadClock(CLOCK_PROCESS_CPUTIME_ID);
  // Lagging by a thirty-second keeps the total right for a young process that is killed. Reading
  // the clock visits every thread, so a process with many reads it less often.
  const auto max_interval_ns =
      format::kMaxReportIntervalNs * static_cast<int64_t>(1 + thread_count / 256);
  const int64_t interval_ns = own_ns < 0 ? max_interval_ns : std::min(own_ns / 32, max_interval_ns);
  due_unsampled_ns_ += interval_ns - due_in_ns_.exchange(interval_ns);
  if (own_ns >= 0) Publish(store, own_ns, 0);
  // Go exits past the hooks too, so this cannot wait for the exit. A child that a hook is about to
  // add would be counted twice, so the flags are read after the usage.
  if (earlier_children_ns_ >= 0 && !reaps_through_hooks_) {
    const int64_t children_ns = ReapedChildrenNs();
    if (children_ns > children_ns_ && !reaps_through_hooks_ && shells_ == 0) {
      Publish(store, 0, children_ns);
      RaiseTotal(store);
    }
  }
  // Hooks see nearly every reaping, so frequent readings skip this. It must not take a shell that
  // libc has just reaped for one that has reported.
  if (interval_ns == max_interval_ns && shells_ == 0) SettleChildren(store);
  return own_ns >= 0;
}

PROFRT_FORK_PATH void CpuReporter::SettleChildren(const Store& store) {
  const int64_t children_ns = ReapedChildrenNs();
  if (children_ns > children_ns_) Publish(store, 0, children_ns);
  TableOf(store).TakeUnmatched(Raise(accounted_children_ns_, children_ns));
}

void CpuReporter::SettleAtExec(const Store& store) {
  SettleChildren(store);
  state_ = State::kExecuted;
  Publish(store, ReadClock(CLOCK_PROCESS_CPUTIME_ID) - left_ns_.exchange(0), 0);
}

void CpuReporter::ResumeAfterFailedExec(const Store& store) {
  state_ = State::kRunning;
  Publish(store, 0, 0);
}

PROFRT_FORK_PATH bool CpuReporter::LeavesExitToParent() {
  if (!has_brief_siblings_ || reported_ns_ != 0 || ReapedChildrenNs() != 0) return false;
  state_ = State::kExited;
  return true;
}

bool CpuReporter::SettleAtExit(const Store& store) {
  SettleChildren(store);
  state_ = State::kExited;
  if (!Settle(store, 0)) return false;
  const CpuReports table = TableOf(store);
  RaiseTotal(store);
  if (!std::exchange(was_executed_, false) || is_unmatched_ || !HasUnprofiledParent(table)) {
    return true;
  }
  table.Take(pid_);
  table.AddUnmatched(reported_ns_ + children_ns_);
  return false;
}

void CpuReporter::NoteSpawned(const Store& store, pid_t child) {
  TableOf(store).PutIfAbsent({child, 0, State::kExecuted});
}

void CpuReporter::NoteFailedSpawn(const Store& store, pid_t child) { TableOf(store).Take(child); }

PROFRT_FORK_PATH int64_t CpuReporter::NoteReaped(const Store& store, pid_t child, int64_t used_ns) {
  // Beside this much, a child's report at its exit costs about a hundredth.
  constexpr int64_t kBriefNs = 1'000'000;
  has_reaped_brief_child_ = used_ns < kBriefNs;
  const int64_t exit_ns = TableOf(store).Reap(child, used_ns);
  const int64_t children_ns = ReapedChildrenNs();
  Raise(accounted_children_ns_, std::min(accounted_children_ns_ + used_ns, children_ns));
  Publish(store, 0, children_ns);
  return exit_ns;
}

void CpuReporter::ExpectShell(const Store& store, bool will_join) {
  if (shells_++ == 0) SettleChildren(store);
  if (!will_join) has_unjoined_shell_ = true;
  Publish(store, 0, 0);
}

void CpuReporter::NoteShellReaped(const Store& store) {
  // It was started before the session, or by our parent.
  if (shells_ == 0) return SettleChildren(store);
  const CpuReports table = TableOf(store);
  const int64_t children_ns = ReapedChildrenNs();
  const int64_t used_ns = Raise(accounted_children_ns_, children_ns);
  const int64_t unreported_ns = used_ns - table.TakeUnmatched(used_ns);
  const bool has_executed =
      table.TakeExecutedShells([](pid_t pid) { return Syscall(SYS_kill, pid, 0) == -ESRCH; });
  if (has_unjoined_shell_.exchange(false) || has_executed) {
    table.AddUnjoined(unreported_ns);
  } else {
    table.AddToTotal(unreported_ns);
  }
  --shells_;
  Publish(store, 0, children_ns);
}

}  // namespace profrt
