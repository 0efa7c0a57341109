// The file's table of the CPU time that each process has reported, by which the parent that reaps
// it can add the rest. runtime/store/cpu_reporter.h gives the protocol.
//
// Signal safety: every method may be called in a handler or a fresh child.
#ifndef PROFRT_RUNTIME_FORMAT_CPU_REPORTS_H_
#define PROFRT_RUNTIME_FORMAT_CPU_REPORTS_H_

#include <sys/resource.h>
#include <sys/types.h>

#include <atomic>
#include <cstdint>
#include <optional>
#include <span>

#include "runtime/format/layout.h"

namespace profrt::format {

// The most CPU time that a process with few threads uses between two reports.
inline constexpr int64_t kMaxReportIntervalNs = 100'000'000;

int64_t UsedNs(const rusage& usage);

struct CpuReport {
  enum class State : uint8_t {
    kRunning,
    kExecuted,     // It has gone on to a program that has not joined, and may never.
    kExited,       // All that it uses from here on is the kernel's work in ending it.
    kAwaitsShell,  // libc will reap a child for it, as in system().
  };

  // `total_ns` less the reported time; negative if the entry is ahead.
  int64_t Unreported(int64_t total_ns) const;

  pid_t pid = 0;
  int64_t reported_ns = 0;  // With that of the children that it reaped. Kept coarsely, and wraps.
  State state = State::kRunning;
  bool is_unmatched = false;  // The reported time is in the unmatched time too.
};

class CpuReports {
 public:
  CpuReports(Header& header, std::span<uint64_t> words) : header_(header), words_(words) {}

  std::optional<CpuReport> Find(pid_t pid) const;
  void Put(const CpuReport& entry) const { Write(entry, /*replaces_own=*/true); }
  void PutIfAbsent(const CpuReport& entry) const { Write(entry, /*replaces_own=*/false); }
  std::optional<CpuReport> Take(pid_t pid) const;
  // Takes the entries of processes in State::kExecuted that are unmatched and of which `is_gone`
  // holds. Returns whether there was one.
  bool TakeExecutedShells(bool (*is_gone)(pid_t)) const;

  // Unmatched time is that reported by processes whose entries no reaper will find: it knows them
  // under another pid or none, or reaps an unprofiled process that reaped them.
  void AddUnmatched(int64_t nanoseconds) const;
  // Returns how much there was.
  int64_t TakeUnmatched(int64_t wanted_ns) const;

  // The first to ask is the process that began the run.
  bool BeganTheRun(pid_t pid) const;
  pid_t FirstPid() const;

  // `paused_ns` of it was used while the run was paused. Without that, all was if it is paused now.
  void AddToTotal(int64_t nanoseconds, int64_t paused_ns) const;
  void AddToTotal(int64_t nanoseconds) const;
  void RaiseTotalTo(int64_t nanoseconds) const;
  // For time of programs that did not join.
  void AddUnjoined(int64_t nanoseconds) const;

  // Adds to the total what `child` had not reported of `used_ns`, which includes what it reaped in
  // turn. Returns the kernel's work in ending it, or 0 if that is not known.
  int64_t Reap(pid_t child, int64_t used_ns) const;

 private:
  std::atomic_ref<uint64_t> Slot(pid_t pid, size_t probe) const;
  void Write(const CpuReport& entry, bool replaces_own) const;
  // False if the slot no longer holds `from`.
  bool Replace(std::atomic_ref<uint64_t> slot, uint64_t from, uint64_t to) const;

  Header& header_;
  std::span<uint64_t> words_;
};

}  // namespace profrt::format

#endif  // PROFRT_RUNTIME_FORMAT_CPU_REPORTS_H_
