#ifndef PROFRT_BENCHMARKS_RECORDER_H_
#define PROFRT_BENCHMARKS_RECORDER_H_

namespace profrt::benchmarks {

// Tells a workload that its parent is a profiler, whose CPU time is a cost too.
inline constexpr char kRecorderVariable[] = "BENCHMARK_PARENT_RECORDS";

}  // namespace profrt::benchmarks

#endif  // PROFRT_BENCHMARKS_RECORDER_H_
