// The clock that samples are timed by. It advances at each tick of the kernel, which is when most
// samples are taken anyway.
#ifndef PROFRT_RUNTIME_SAMPLE_TIME_OF_DAY_H_
#define PROFRT_RUNTIME_SAMPLE_TIME_OF_DAY_H_

#include <cstdint>

namespace profrt {

// Call before the first sample.
void PrepareTimeOfDay();

// By CLOCK_REALTIME_COARSE; 0 if it cannot be read. May be called in a handler or a fresh child.
int64_t TimeOfDayNs();

// Starts fetching the code that reads it.
void PrefetchTimeOfDay();

void ResetTimeOfDayInChild();

}  // namespace profrt

#endif  // PROFRT_RUNTIME_SAMPLE_TIME_OF_DAY_H_
