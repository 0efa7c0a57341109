// Adds this process's real CPU time, from the kernel's clocks, to the file's total.
//
// A process reports its own time as it runs. What it has not reported when it dies is added by the
// parent that reaps it: the child's usage, less the figure that the child left in the file.
//
// Signal safety: every method may be called in a handler or a fresh child.
// Fork: call StartInChild().
#ifndef PROFRT_RUNTIME_STORE_LEDGER_H_
#define PROFRT_RUNTIME_STORE_LEDGER_H_

#include <sys/resource.h>
#include <sys/types.h>

#include <atomic>
#include <cstdint>

#include "runtime/store/store.h"

namespace profrt {

class Ledger {
 public:
  // Counts from the start of the process, less what an earlier image of it has reported.
  // Returns the time that this leaves; 0 for the process that began the run.
  int64_t StartAtLoad(const Store& store, pid_t pid);
  // Counts from now.
  void StartNow(const Store& store, pid_t pid);
  void StartInChild(pid_t pid);

  // Reads the clocks if enough has been sampled since they were last read.
  void NoteSampled(const Store& store, int64_t nanoseconds, size_t thread_count) {
    if (due_in_ns_.fetch_sub(nanoseconds, std::memory_order_relaxed) <= nanoseconds) [[unlikely]] {
      Settle(store, thread_count);
    }
  }
  // False if the clock cannot be read.
  bool Settle(const Store& store, size_t thread_count);
  // Notes children that were reaped with no call to NoteReaped(), so that whoever takes over, our
  // parent or our next image, does not count them again.
  void SettleChildren(const Store& store);
  // Lets the next program tell its own time from ours.
  void SettleAtExec(const Store& store);
  // Returns whether the parent will find an entry that is up to date.
  bool SettleAtExit(const Store& store);

  // `used_ns` includes what the child reaped in turn. Returns the part that came after its entry,
  // or 0 if it has none.
  int64_t NoteReaped(const Store& store, pid_t child, int64_t used_ns);

  static int64_t UsedNs(const rusage& usage);
  // The time of all reaped children; 0 if unknown.
  static int64_t ReapedChildrenNs();

 private:
  void Reset(pid_t pid, int64_t reported_ns, int64_t children_ns);
  // The first two times are totals, or 0 if they were not read. Returns by how much that of reaped
  // children has grown.
  int64_t Publish(const Store& store, int64_t own_ns, int64_t children_ns, int64_t from_child_ns);

  std::atomic<int64_t> due_in_ns_ = 0;
  std::atomic<int64_t> reported_ns_ = 0;
  std::atomic<int64_t> children_ns_ = 0;
  pid_t pid_ = 0;
  std::atomic<bool> has_reaped_ = false;
  bool parent_reaps_ = false;
  bool feeds_pool_ = false;    // The first of a pid namespace, and reaped by the tree outside it.
  bool was_executed_ = false;  // By a descendant of the run's first process.
};

}  // namespace profrt

#endif  // PROFRT_RUNTIME_STORE_LEDGER_H_
