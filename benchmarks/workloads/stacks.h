// CPU work under call stacks of a chosen depth and variety, with no frame pointers.

#ifndef PROFRT_BENCHMARKS_WORKLOADS_STACKS_H_
#define PROFRT_BENCHMARKS_WORKLOADS_STACKS_H_

#include <cstdint>

namespace profrt::benchmarks {

struct Stacks {
  int depth = 40;        // Frames above the caller.
  uint64_t paths = 256;  // Distinct stacks, taken in turn.
};

// Works until the calling thread has used `cpu_seconds` more. Returns the units of work done.
uint64_t Work(Stacks stacks, double cpu_seconds);

}  // namespace profrt::benchmarks

#endif  // PROFRT_BENCHMARKS_WORKLOADS_STACKS_H_
