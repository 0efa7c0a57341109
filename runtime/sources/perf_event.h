// CPU mode's second source: a perf event, which samples a thread between the kernel's ticks.
//
// It joins the CPU timer at a rate above the tick's, and for as long as ticks are no fair sample of
// that thread (runtime/clock/tick_audit.h). Perf events cost more, so other threads have none. To
// tell, the thread is audited at some of its samples. One that no tick meets has no samples, so
// some of its hooked calls are looked at too.
//
// Signal safety: everything here may be called in a handler or a fresh child.
#ifndef PROFRT_RUNTIME_SOURCES_PERF_EVENT_H_
#define PROFRT_RUNTIME_SOURCES_PERF_EVENT_H_

#include <cstdint>

#include "runtime/sample/annotate.h"
#include "runtime/sources/event_source.h"

namespace profrt {

class PerfEventSource final : public EventSource {
 public:
  void Reset(Thread& thread) const override;
  void Arm(Thread& thread) const override;
  bool Claims(Thread& thread, int signo, const siginfo_t& info) const override;
  void Sample(const Session& session, Thread& thread, const siginfo_t& info,
              const ucontext_t& context) const override;
  void ChangePace(Thread& thread) const override;
  void Retire(Thread& thread) const override;
  void EnterCall(Thread& thread, CallWatch& watch) const override;
  void LeaveCall(Thread& thread, const CallWatch& watch) const override;
  void SpareSignals(Thread& thread) const override;
  void LimitPeriod(Period& period, int64_t tick_ns, bool has_unseen_filter) const override;
};
inline constexpr PerfEventSource kPerfEventSource;

// ---- For the CPU timer, on its own thread ----

// It fits two registers, so that no caller's frame need lie under the walk's on the signal stack.
struct Weight {
  int64_t nanoseconds;
  Origin origin : 8;
  int64_t overdue_ns : 56 = 0;  // To be counted under the same stack, apart from that.
};
static_assert(sizeof(Weight) == 16);

// What a tick stands for, given the time that the timer has reported. The thread may have an event
// too.
Weight WeighTick(const Session& session, Thread& thread, int64_t reported_ns, bool is_from_kernel);

// Records a sample, and now and then changes how the thread is sampled.
void RecordAndAudit(const Session& session, Thread& thread, const ucontext_t& context,
                    Weight weight, format::FixedString state);

}  // namespace profrt

#endif  // PROFRT_RUNTIME_SOURCES_PERF_EVENT_H_
