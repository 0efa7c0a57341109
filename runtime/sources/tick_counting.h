// Has the CPU timer of a thread that works in bursts count ticks.
//
// A timer on the exact clock passes over a tick that comes soon after the last, as one early in a
// burst does. One that counts ticks gives each the same chance, but no longer says how much time
// the thread has used. So each of its samples makes a system call, and steady threads do without
// it.
//
// Signal safety: only for a sample of that thread, where no handler of the host's can fork halfway.
#ifndef PROFRT_RUNTIME_SOURCES_TICK_COUNTING_H_
#define PROFRT_RUNTIME_SOURCES_TICK_COUNTING_H_

#include <cstdint>

#include "runtime/accounting/cpu_balance.h"
#include "runtime/threads/thread.h"

namespace profrt {

// Starts or stops that. If a new timer is refused, the old one stays.
void CountTicks(Thread& thread, bool is_wanted);

// Fills in what such a timer cannot tell.
void CompleteTick(Thread& thread, int64_t period_ns, CpuBalance::Tick& tick);

}  // namespace profrt

#endif  // PROFRT_RUNTIME_SOURCES_TICK_COUNTING_H_
