// The rows of the benchmark, with their targets. They refer to `rig`, which must outlive them.

#ifndef PROFRT_BENCHMARKS_ROWS_H_
#define PROFRT_BENCHMARKS_ROWS_H_

#include <vector>

#include "benchmarks/results.h"
#include "benchmarks/rig.h"

namespace profrt::benchmarks {

// The cost of a sample.
std::vector<Row> SampleRows(const Rig& rig);

// The cost to the host's own calls, threads and processes, and of profrt's API.
std::vector<Row> HostRows(const Rig& rig);

// The cost of the time axis, of a paused run and of faults mode.
std::vector<Row> RecorderRows(const Rig& rig);

// The cost of a sample of Python, PHP or Ruby, beside those languages' profilers.
std::vector<Row> InterpreterRows(const Rig& rig);

// The cost to real programs.
std::vector<Row> ProgramRows(const Rig& rig);

// The cost of reading a profile.
std::vector<Row> ToolRows(const Rig& rig);

}  // namespace profrt::benchmarks

#endif  // PROFRT_BENCHMARKS_ROWS_H_
