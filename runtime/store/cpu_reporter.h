// Keeps the file's total of real CPU time, which the report holds the samples to. It comes from the
// kernel's clocks, and each nanosecond of the tree must be added to it exactly once, though any
// process may die without warning. So a process adds its own time as it runs, and leaves the sum so
// far in the file as its report (runtime/format/cpu_reports.h). Whoever reaps it adds the rest.
//
// - A worker has reported 9.9 s and is killed. wait4 tells its parent 10 s. The parent takes the
//   report out of the file and adds 0.1 s. As the kernel now counts those 10 s among the parent's
//   children, so does the parent's own report, and the grandparent does not add them again.
// - A child is too brief to be sampled, and never touches the file. Its parent finds no report and
//   adds it all.
// - A process executes a program. It first marks its report as executed. If the program joins, it
//   goes on from that report. If not, the parent adds the rest as time of a program that did not
//   join, and until then the tool says that the total is unknown.
// - system() reaps a shell without telling its pid, and a child in a new pid namespace has another
//   pid than its parent knows. Nobody can match such a report to a child, so the process also adds
//   what it reports to one sum of unmatched time. The parent adds the growth of its children's
//   usage, less what it can take from that sum.
// - Go reaps past the hooks. The first process then raises the total to its own usage with its
//   children's, which is never too much.
// - The run is paused. Time is added as before, and what no sample stood for is also added to the
//   paused time, so that the report does not take it for a loss.
//
// Adding each process's clock only at its exit would be simpler, but would leave a live or killed
// run with no total.
//
// Signal safety: every method may be called in a handler or a fresh child.
// Fork: call StartInChild().
#ifndef PROFRT_RUNTIME_STORE_CPU_REPORTER_H_
#define PROFRT_RUNTIME_STORE_CPU_REPORTER_H_

#include <sys/types.h>

#include <algorithm>
#include <atomic>
#include <cstdint>

#include "runtime/format/cpu_reports.h"
#include "runtime/store/store.h"

namespace profrt {

// Raises `value` to `to`, and returns by how much.
[[gnu::always_inline]] inline int64_t Raise(std::atomic<int64_t>& value, int64_t to) {
  int64_t from = value;
  while (from < to && !value.compare_exchange_weak(from, to)) {
  }
  return std::max<int64_t>(to - from, 0);
}

class CpuReporter {
 public:
  // Counts from the start of the process, less what an earlier image of it has reported.
  // Returns the time that this leaves; 0 for the process that began the run.
  int64_t StartAtLoad(const Store& store, pid_t pid);
  // Counts from now, also for the children that there are.
  void StartNow(const Store& store, pid_t pid);
  void StartInChild(pid_t pid);
  // From now on, children may know themselves by another pid than this process does.
  void NoteOtherPidNamespace() { has_foreign_children_ = true; }

  // Reads the clocks if enough has been sampled since they were last read.
  void NoteSampled(const Store& store, int64_t nanoseconds, size_t thread_count) {
    if (due_in_ns_.fetch_sub(nanoseconds, std::memory_order_relaxed) <= nanoseconds || was_paused_)
        [[unlikely]] {
      ReadClocks(store, thread_count);
    }
  }
  // In place of that, when a thread has used about `nanoseconds` while the run is paused.
  void NotePaused(const Store& store, int64_t nanoseconds, size_t thread_count);
  // The final reading. False if the clock cannot be read.
  bool Settle(const Store& store, size_t thread_count);
  // Notes children that were reaped behind the hooks' back, which are taken to have reported for
  // themselves, so that whoever takes over, our parent or our next image, does not count them
  // again.
  void SettleChildren(const Store& store);
  // Lets the next program tell its own time from ours. Until it joins or is reaped, the total is
  // not known.
  void SettleAtExec(const Store& store);
  // Call before that with the time that a forked child used before its timer was armed. The next
  // program then counts it with its own load.
  void LeaveToNextProgram(int64_t nanoseconds) { left_ns_ = is_forked_ ? nanoseconds : 0; }
  void ResumeAfterFailedExec(const Store& store);
  // Whether this is a brief child with nothing to report. Touching the file would cost it page
  // faults, and its parent will add its time anyway.
  bool LeavesExitToParent();
  // Otherwise. Returns whether the parent will find an entry that is up to date.
  bool SettleAtExit(const Store& store);

  // For a child that runs none of our code before it executes a program that may not join.
  static void NoteSpawned(const Store& store, pid_t child);
  static void NoteFailedSpawn(const Store& store, pid_t child);

  // Call before a wait that may end in NoteReaped().
  void ExpectReaping() { reaps_through_hooks_ = true; }
  // `used_ns` includes what the child reaped in turn. Returns the kernel's work in ending it, or 0
  // if that is not known.
  int64_t NoteReaped(const Store& store, pid_t child, int64_t used_ns);

  // Before libc starts a shell that it will reap, and after it has reaped one or failed to start
  // it.
  void ExpectShell(const Store& store, bool will_join);
  void NoteShellReaped(const Store& store);

  // This process's own time, as last read.
  int64_t reported_ns() const { return reported_ns_; }
  // Whether it has executed no program since its fork.
  bool is_forked() const { return is_forked_; }

 private:
  using State = format::CpuReport::State;

  void Reset(pid_t pid, int64_t reported_ns, int64_t children_ns);
  void AwaitFinalReading(const Store& store);
  bool ReadClocks(const Store& store, size_t thread_count);
  // For children that were reaped behind the hooks' back and had not reported, as in Go.
  void RaiseTotal(const Store& store) const;
  // The times are totals, or 0 if they were not read.
  void Publish(const Store& store, int64_t own_ns, int64_t children_ns);

  std::atomic<int64_t> due_in_ns_ = 0;
  // What due_in_ns_ would be had nothing been sampled since the last report.
  std::atomic<int64_t> due_unsampled_ns_ = 0;
  std::atomic<int64_t> reported_ns_ = 0;
  // These three are readings of the usage of all reaped children.
  std::atomic<int64_t> children_ns_ = 0;
  std::atomic<int64_t> accounted_children_ns_ =
      0;                              // Up to here, the total and unmatched time are right.
  int64_t earlier_children_ns_ = -1;  // At load, in the process that began the run.
  std::atomic<int64_t> left_ns_ = 0;
  pid_t pid_ = 0;
  std::atomic<uint32_t> shells_ = 0;  // That libc has yet to reap.
  std::atomic<State> state_ = State::kRunning;
  std::atomic<bool> has_reaped_brief_child_ = false;  // The last one.
  std::atomic<bool> has_unjoined_shell_ = false;
  std::atomic<bool> has_foreign_children_ = false;
  std::atomic<bool> reaps_through_hooks_ = false;
  std::atomic<bool> was_paused_ = false;  // At some time since the last report.
  bool is_first_ = false;                 // Of the run.
  bool is_forked_ = false;
  bool has_brief_siblings_ = false;  // Which the parent reaps.
  bool is_unmatched_ = false;        // Its reaper knows it under another pid, or none.
  bool was_executed_ = false;        // By a descendant of the run's first process.
};

}  // namespace profrt

#endif  // PROFRT_RUNTIME_STORE_CPU_REPORTER_H_
