// The profilers on trial, and how to run a program under each.

#ifndef PROFRT_BENCHMARKS_RIG_H_
#define PROFRT_BENCHMARKS_RIG_H_

#include <functional>
#include <string>
#include <vector>

#include "benchmarks/process.h"
#include "benchmarks/results.h"

namespace profrt::benchmarks {

inline constexpr int kDefaultHz = 250;
inline constexpr char kProfileName[] = "profile";

// The names of arms that many rows have.
inline constexpr char kNone[] = "no profiler";
inline constexpr char kProfrt[] = "profrt";
inline constexpr char kFloor[] = "empty signal";

// The metrics of a timed handler.
inline constexpr char kHandlerMedian[] = "handler median, us";
inline constexpr char kHandlerMean[] = "handler mean, us";
inline constexpr char kHandlerP99[] = "handler p99, us";
inline constexpr char kHandlerMax[] = "handler max, us";
inline constexpr char kHandlerRuns[] = "handler runs";
inline constexpr char kFirstInChild[] = "median first handler run of a child, us";

struct Profiler {
  // The peers come last.
  enum Kind { kNoProfiler, kProfrtOn, kProfrtOff, kGperftools, kAsyncProfiler, kPerf };

  Profiler Named(const std::string& new_name) const;
  Profiler With(const std::string& setting) const;
  Profiler InMode(const std::string& new_mode) const;
  // The Command::environment that makes a program run under this profiler. Any LD_PRELOAD is first.
  Words Environment(const std::string& out) const;

  std::string name;
  Kind kind;
  std::string library = "";
  std::string mode = "cpu";
  int hz = kDefaultHz;
  bool in_memory = false;  // The profile goes to /dev/shm instead of the trial's directory.
  Words settings = {};
};

using Profilers = std::vector<Profiler>;

// Measures something in `directory`, with `environment` for the program that is to be profiled.
using Trial =
    std::function<absl::StatusOr<Metrics>(const Words& environment, const std::string& directory)>;

struct Rig {
  // `full` seconds, or a fraction of that in quick mode.
  double Seconds(double full) const { return quick ? full / 8 : full; }
  std::string SecondsParameter(double full) const;

  // profrt and the peers that have a handler to time, or only those of one kind.
  Profilers Contenders() const;
  Profilers Contenders(Profiler::Kind peer_kind) const;

  // The least that sampling by signal can cost.
  Profiler Floor() const { return {kFloor, Profiler::kProfrtOff, empty_signal}; }

  // Runs a workload of the program in benchmarks/workloads.
  Trial Workload(const Words& arguments, const std::string& program = "plain") const;

  // Adds the handler's metrics to the trial's own.
  Arm TimedArm(const Profiler& profiler, const Trial& trial) const;
  std::vector<Arm> TimedArms(const Profilers& profilers, const Trial& trial) const;

  Profiler profrt;
  Profilers peers;
  std::string workloads;  // A directory.
  std::string handler_timer;
  std::string empty_signal;
  std::string half_timed;  // The library of half_timed.cc.
  std::string tool;
  bool quick;
};

// For a row whose trials call RunInTurns(), as workloads do.
Row InTurns(Row row);

Profiler NoProfiler();
// Adds perf, in the mode of the first.
Profilers AndPerf(Profilers profilers);
// Loaded, with no PROFRT_OUT.
Profiler Off(const Profiler& profrt);

Arm MakeArm(const Profiler& profiler, const Trial& trial);
// An arm with no profiler, and one for each of `profilers`.
std::vector<Arm> ArmsBesideNone(const Profilers& profilers, const Trial& trial);

// profrt's handler over the best peer's, by median, mean and p99, with no targets.
std::vector<Comparison> CompareHandlers(const Results& results);
// What profrt adds to `metric`, over what the best peer adds.
Series AddedOverBestPeer(const Results& results, const std::string& metric);
Series PercentAdded(const Series& value, const Series& baseline);

}  // namespace profrt::benchmarks

#endif  // PROFRT_BENCHMARKS_RIG_H_
