// Calls at which the scheduler looks at the thread. On a crowded machine, one that keeps making
// them loses its processor just before each tick, and so would never be sampled.

#include "hooks/next.h"
#include "hooks/waits.h"

namespace profrt::hooks {
namespace {

// Those of a given thread or process are negative.
bool IsCpuClock(clockid_t id) {
  return id < 0 || id == CLOCK_THREAD_CPUTIME_ID || id == CLOCK_PROCESS_CPUTIME_ID;
}

}  // namespace

PROFRT_EXPORT int sched_yield() noexcept { return AtSchedulingPoint(Next().sched_yield); }

PROFRT_EXPORT int clock_gettime(clockid_t id, timespec* time) noexcept {
  const auto next = Next().clock_gettime;
  return IsCpuClock(id) ? AtSchedulingPoint(next, id, time) : next(id, time);
}

PROFRT_EXPORT clock_t clock() noexcept { return AtSchedulingPoint(Next().clock); }

PROFRT_EXPORT int getrusage(int who, rusage* usage) noexcept {
  return AtSchedulingPoint(Next().getrusage, who, usage);
}

}  // namespace profrt::hooks
