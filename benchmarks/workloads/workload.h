// Workloads run under one profiler or none, and print what they measure for the driver.
//
//   PROGRAM WORKLOAD [PARAMETER=NUMBER...]

#ifndef PROFRT_BENCHMARKS_WORKLOADS_WORKLOAD_H_
#define PROFRT_BENCHMARKS_WORKLOADS_WORKLOAD_H_

#include <sys/types.h>
#include <time.h>

#include <functional>
#include <string>
#include <vector>

namespace profrt::benchmarks {

// A global of this type adds a workload to the program.
struct Workload {
  Workload(const char* name, void (*run)());
};

double Parameter(const char* name, double fallback);

// `name` ends in the unit.
void PrintMetric(const std::string& name, double value);

// Ends the program with a message if `error`, an errno value, is not 0.
void Require(int error, const char* what);

double Seconds(clockid_t clock = CLOCK_MONOTONIC);

// The CPU time of a profiler that runs as this program's parent, or 0 if there is none.
double RecorderSeconds();

// Runs `actions` in turn, again and again, for as long as the parameter `seconds` says. Returns the
// median time of each, in seconds, with its share of RecorderSeconds().
std::vector<double> MedianTimes(const std::vector<std::function<void()>>& actions);

// The same for calls too short to time singly. Returns nanoseconds per call.
template <typename... Calls>
std::vector<double> MedianCallTimes(Calls... calls) {
  constexpr int kBatch = 200;  // Few enough that most batches are not preempted.
  std::vector<double> times = MedianTimes({[calls] {
    for (int i = 0; i < kBatch; ++i) calls();
  }...});
  for (double& time : times) time *= 1e9 / kBatch;
  return times;
}

// Runs `body` in a child, which then exits.
pid_t ForkChild(const std::function<void()>& body);

// Ends the program unless `child` succeeds.
void AwaitChild(pid_t child);

// Starts `count` threads that nobody joins.
void StartThreads(int count, const std::function<void()>& body);

}  // namespace profrt::benchmarks

#endif  // PROFRT_BENCHMARKS_WORKLOADS_WORKLOAD_H_
