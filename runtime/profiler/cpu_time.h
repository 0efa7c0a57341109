// CPU mode. Each thread has a timer on its own CPU clock, which the kernel looks at on each tick.
// A perf event joins in at a rate above the tick's, and for as long as ticks are no fair sample of
// that thread (runtime/clock/tick_audit.h). Perf events cost more, so other threads have none.
//
// Signal safety: everything here may be called in a handler or a fresh child, for its own thread.
#ifndef PROFRT_RUNTIME_PROFILER_CPU_TIME_H_
#define PROFRT_RUNTIME_PROFILER_CPU_TIME_H_

#include <ucontext.h>

#include <csignal>

#include "runtime/profiler/process.h"

namespace profrt {

// For the handler of the timer and of the perf event.
void TakeCpuSample(const Session& session, Thread& thread, const siginfo_t& info,
                   const ucontext_t& context);

// Reads the thread's clocks, and opens or closes its perf event. A thread that no tick meets has no
// samples, so hooked calls lead here too.
void AuditTicksInCall(Thread& thread, HookedCall call);

// When the queue of signals is full, the kernel reports a perf event with SIGIO, which kills.
// Deals with such a one, and says whether it was.
bool TakeQueueOverflow(Thread* thread, const siginfo_t& info);

}  // namespace profrt

#endif  // PROFRT_RUNTIME_PROFILER_CPU_TIME_H_
