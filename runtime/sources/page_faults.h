// The source of faults mode. A thread's perf events signal it at one page fault in so many
// (fault_event.h), and it is then about to repeat the instruction that faulted.
//
// The thread has a CPU timer too, which fires at each tick. That keeps the kernel's counts in the
// file, finds a resume, and notices huge pages, which may take much time in too few faults for a
// sample. Where perf events are denied, the ticks also share out the thread's own count of its
// faults (runtime/accounting/fault_tally.h).
//
// A warm server hardly faults, and those ticks would be most of what it pays. So a thread that has
// been quiet for a while rests: it skips ticks until its next fault, which is always sampled.
//
// Signal safety: every method may be called in a handler or a fresh child.
#ifndef PROFRT_RUNTIME_SOURCES_PAGE_FAULTS_H_
#define PROFRT_RUNTIME_SOURCES_PAGE_FAULTS_H_

#include "runtime/sources/event_source.h"

namespace profrt {

class PageFaultSource final : public EventSource {
 public:
  void Reset(Thread& thread) const override;
  void Arm(Thread& thread) const override;
  bool Claims(Thread& thread, int signo, const siginfo_t& info) const override;
  void Sample(const Session& session, Thread& thread, const siginfo_t& info,
              const ucontext_t& context) const override;
  void ChangePace(Thread& thread) const override;
  void Settle(Thread& thread) const override;
  void Retire(Thread& thread) const override;
  void SpareSignals(Thread& thread) const override;
};
inline constexpr PageFaultSource kPageFaultSource;

}  // namespace profrt

#endif  // PROFRT_RUNTIME_SOURCES_PAGE_FAULTS_H_
