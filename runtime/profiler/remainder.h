// Counts the CPU time that a thread's timer never reported.
//
// The kernel looks at a CPU timer only on a tick. On a busy machine a thread often starts just
// after one and stops before the next. A long-lived thread's next sample makes up for that, except
// at its end; there, what is overdue goes to its last stack. Brief threads may have no sample at
// all, so those of one program pool what they are owed, and the ones that were sampled draw it. On
// a quiet machine the pool only wanders around zero. Both kinds are labelled as imputed, and what
// is drawn borrows the stack alone.
//
// Signal safety: everything here may be called in a handler or a fresh child.
#ifndef PROFRT_RUNTIME_PROFILER_REMAINDER_H_
#define PROFRT_RUNTIME_PROFILER_REMAINDER_H_

#include <sys/types.h>

#include <algorithm>

#include "runtime/base/hash.h"
#include "runtime/profiler/process.h"

namespace profrt {

// Call when a thread's timer may have been armed or disarmed. The clock of a thread that
// `is_new` need not be read.
void TrackRemainder(Thread& thread, pid_t tid, bool is_new);

// To a multiple of `step`, up or down so that the mean is kept.
inline int64_t RoundAtRandom(int64_t nanoseconds, int64_t step) {
  return (nanoseconds + static_cast<int64_t>(Mix(0, nanoseconds) % step)) / step * step;
}

// Notes a sample of the calling thread. Returns the part of its time that is not counted yet.
inline int64_t ChargeRemainder(Remainder& remainder, int64_t nanoseconds) {
  if (remainder.advance_ns.load(std::memory_order_relaxed) != 0) [[unlikely]] {
    nanoseconds = std::max<int64_t>(nanoseconds - remainder.advance_ns.exchange(0), 0);
  }
  remainder.counted_ns.fetch_add(nanoseconds, std::memory_order_relaxed);
  return nanoseconds;
}

// What no sample has stood for yet, given the thread's CPU time.
inline int64_t OwedNs(const Remainder& remainder, int64_t cpu_ns) {
  return remainder.since_ns > 0 ? cpu_ns - remainder.since_ns - remainder.counted_ns : 0;
}

// Notes time that is counted before the timer has reported it.
inline void PayInAdvance(Remainder& remainder, int64_t nanoseconds) {
  remainder.counted_ns += nanoseconds;
  remainder.advance_ns += nanoseconds;
}

enum class Ending { kThreadExits, kProcessExits, kSamplingStops };

// Call when a thread may be sampled no more. One that never got a timer is counted as a loss.
void SettleRemainder(Thread& thread, pid_t tid, Ending ending);
// `ending` is the calling thread's. Sampling just stops for the others.
void SettleAllThreads(Ending ending);

}  // namespace profrt

#endif  // PROFRT_RUNTIME_PROFILER_REMAINDER_H_
