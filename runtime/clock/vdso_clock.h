// The clocks that are read often, without a system call where that can be avoided.
//
// Signal safety: all but PrepareVdsoClock() may be called in a handler or a fresh child.
#ifndef PROFRT_RUNTIME_CLOCK_VDSO_CLOCK_H_
#define PROFRT_RUNTIME_CLOCK_VDSO_CLOCK_H_

#include <cstdint>

namespace profrt {

// Call before the first sample.
void PrepareVdsoClock();
void ResetVdsoClockInChild();

// What samples are timed by: CLOCK_REALTIME_COARSE, or 0 if that cannot be read. It advances at
// each tick of the kernel, which is when most samples are taken anyway.
int64_t TimeOfDayNs();

// Starts fetching the code that reads it.
void PrefetchTimeOfDay();

// CLOCK_MONOTONIC; negative if that cannot be read.
int64_t MonotonicNs();

}  // namespace profrt

#endif  // PROFRT_RUNTIME_CLOCK_VDSO_CLOCK_H_
