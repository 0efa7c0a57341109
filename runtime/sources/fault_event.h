// The perf events that sample one thread's page faults.
//
// One counts each fault as it begins, and sends the signal. It notes the size of the page that is
// there, which is none at a first touch. But only the fault's end shows whether it has mapped a
// huge page, or has split one and copied a part. So a second event counts the ends, in step with
// the first.
//
// The events stop by themselves soon after their run, which bounds the signals that can be queued
// for a thread that has ours blocked.
//
// Signal safety: every method may be called in a handler. Only Close() is for other threads.
// Fork: the events are not inherited. Call Reset().
#ifndef PROFRT_RUNTIME_SOURCES_FAULT_EVENT_H_
#define PROFRT_RUNTIME_SOURCES_FAULT_EVENT_H_

#include <sys/types.h>

#include <csignal>
#include <cstdint>
#include <optional>

#include "runtime/clock/perf_events.h"
#include "runtime/format/vocabulary.h"
#include "runtime/sources/fault_periods.h"

namespace profrt {

struct SampledFault {
  format::FixedString state;  // kCopyText or kNewText. Before Linux 5.11, kEmptyText.
  uint64_t bytes;
  // False if it was cut short, or if the two events have fallen out of step, as at a read from
  // disk.
  bool has_ended;
};

class FaultEvent {
 public:
  static constexpr size_t kLockedPages = 4;

  // How many signals a run may send.
  static uint32_t MaxSignals(const FaultRun& run) { return run.samples + 8U; }

  void Reset();
  // Ends any earlier run, unless the kernel refuses new events. Returns 0 or an errno value.
  [[nodiscard]] int Open(pid_t tid, int signo, const FaultRun& run);
  void Close();

  bool is_open() const { return starts_.address() != 0; }
  bool was_opened() const { return signo_ != 0; }
  int signo() const { return signo_; }
  int fd() const { return fd_; }
  const FaultRun& run() const { return run_; }

  // These two read the kernel's buffer, and need the guard.

  // The newest sample, of those not yet taken, of a fault at `pc`. The others were of faults that
  // the profiler made in the meantime, or are too old for their stacks to be had.
  std::optional<SampledFault> Take(uintptr_t pc);
  bool HasFinishedRun() const;

 private:
  // A page of the kernel's figures, and one of samples.
  EventMapping<2> starts_;
  EventMapping<2> ends_;
  FaultRun run_;
  uint32_t taken_;
  int fd_;
  int signo_;
};

}  // namespace profrt

#endif  // PROFRT_RUNTIME_SOURCES_FAULT_EVENT_H_
