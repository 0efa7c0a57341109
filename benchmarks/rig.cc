#include "benchmarks/rig.h"

#include <sys/stat.h>
#include <unistd.h>

#include <numeric>
#include <optional>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "benchmarks/files.h"
#include "benchmarks/handler_times.h"
#include "benchmarks/median.h"
#include "benchmarks/recorder.h"
#include "benchmarks/turns.h"

namespace profrt::benchmarks {
namespace {

Metrics ParseMetrics(const std::string& output) {
  Metrics metrics;
  for (absl::string_view line : absl::StrSplit(output, '\n')) {
    if (!absl::ConsumePrefix(&line, "metric ")) continue;
    const std::pair<std::string, std::string> parts = absl::StrSplit(line, '=');
    if (double value; absl::SimpleAtod(parts.second, &value)) metrics[parts.first] = value;
  }
  return metrics;
}

absl::Status AddHandlerMetrics(const std::string& times_file, Metrics& metrics) {
  const std::string bytes = ReadFile(times_file);
  if (bytes.size() != sizeof(HandlerTimes)) return absl::DataLossError("cannot read " + times_file);
  const auto& times = *reinterpret_cast<const HandlerTimes*>(bytes.data());
  std::vector<double> all, firsts;
  for (size_t i = 0; i < std::min(times.count.load(), HandlerTimes::kCapacity); ++i) {
    all.push_back(times.runs[i].nanoseconds / 1e3);
    if (times.runs[i].first_in_child) firsts.push_back(all.back());
  }
  if (all.empty()) return absl::UnknownError("the profiler's handler never ran");
  metrics[kHandlerRuns] = times.count;
  metrics[kHandlerMedian] = Median(all);
  metrics[kHandlerMean] = std::accumulate(all.begin(), all.end(), 0.0) / all.size();
  metrics[kHandlerP99] = Quantile(all, 0.99);
  metrics[kHandlerMax] = Quantile(all, 1);
  if (!firsts.empty()) metrics[kFirstInChild] = Median(firsts);
  return absl::OkStatus();
}

}  // namespace

Profiler Profiler::Named(const std::string& new_name) const {
  Profiler renamed = *this;
  renamed.name = new_name;
  return renamed;
}

Profiler Profiler::With(const std::string& setting) const {
  Profiler changed = *this;
  changed.settings.push_back(setting);
  return changed;
}

Profiler Profiler::InMode(const std::string& new_mode) const {
  Profiler changed = *this;
  changed.mode = new_mode;
  return changed;
}

Words Profiler::Environment(const std::string& out) const {
  const Words loaded = Words{"LD_PRELOAD=" + library} + settings;
  switch (kind) {
    case kNoProfiler:
      return {};
    case kProfrtOff:
      return loaded;
    case kProfrtOn:
      return loaded +
             Words{"PROFRT_OUT=" + out, absl::StrCat("PROFRT_HZ=", hz), "PROFRT_MODE=" + mode};
    case kGperftools:
      // Its fastest unwinder that gives whole stacks without frame pointers.
      return loaded + Words{"CPUPROFILE=" + out, absl::StrCat("CPUPROFILE_FREQUENCY=", hz),
                            "TCMALLOC_STACKTRACE_METHOD=libgcc"};
    case kPerf:
      // With none of the work on build ids that it does at the end.
      return Words{absl::StrCat(kRecorderVariable, "=1"),
                   "perf",
                   "record",
                   "--quiet",
                   "-BN",
                   "--call-graph=dwarf",
                   "--output=" + out} +
             (mode == "faults" ? Words{"-epage-faults", "-c127", "--"}
                               : Words{"-ecpu-clock", absl::StrCat("-F", hz), "--"});
    case kAsyncProfiler:
      // Its CPU timers are its cheapest clock, but only perf events go faster than the tick.
      const char* event = mode == "wall" ? "wall" : hz > kDefaultHz ? "cpu-clock" : "ctimer";
      return loaded +
             Words{absl::StrCat("ASPROF_COMMAND=start,quiet,cstack=dwarf,collapsed,event=", event,
                                ",interval=", 1'000'000'000 / hz, ",file=", out, "%p")};
  }
  return {};
}

std::string Rig::SecondsParameter(double full) const {
  return absl::StrCat("seconds=", Seconds(full));
}

Profilers Rig::Contenders() const {
  Profilers all = peers;
  all.insert(all.begin(), profrt);
  return all;
}

Profilers Rig::Contenders(Profiler::Kind peer_kind) const {
  Profilers chosen = {profrt};
  for (const Profiler& peer : peers) {
    if (peer.kind == peer_kind) chosen.push_back(peer);
  }
  return chosen;
}

Trial Rig::Workload(const Words& arguments, const std::string& program) const {
  return [argv = Words{workloads + "/" + program} + arguments](
             const Words& environment, const std::string& directory) -> absl::StatusOr<Metrics> {
    const absl::StatusOr<Outcome> outcome = RunInTurns({argv, environment}, directory);
    if (!outcome.ok()) return outcome.status();
    return ParseMetrics(outcome->output);
  };
}

Arm Rig::TimedArm(const Profiler& profiler, const Trial& trial) const {
  return MakeArm(profiler, [profiler, trial, handler_timer = handler_timer](
                               Words environment, const std::string& directory) {
    // In memory, so that write-back stalls the profiler alone. A server may run as another user.
    const ScratchDirectory memory("/dev/shm");
    const std::string times_file = memory.path() + "/times";
    WriteFile(times_file, std::string(sizeof(HandlerTimes), '\0'));
    chmod(times_file.c_str(), 0666);
    environment[0] = "LD_PRELOAD=" + handler_timer + ":" + profiler.library;
    environment.push_back(absl::StrCat(kTimesFileVariable, "=", times_file));
    environment.push_back(absl::StrCat(kTimedLibraryVariable, "=", profiler.library));

    absl::StatusOr<Metrics> metrics = trial(environment, directory);
    if (!metrics.ok()) return metrics;
    if (absl::Status added = AddHandlerMetrics(times_file, *metrics); !added.ok()) metrics = added;
    return metrics;
  });
}

std::vector<Arm> Rig::TimedArms(const Profilers& profilers, const Trial& trial) const {
  std::vector<Arm> arms;
  for (const Profiler& profiler : profilers) arms.push_back(TimedArm(profiler, trial));
  return arms;
}

Row InTurns(Row row) {
  row.takes_turns = true;
  return row;
}

Profiler NoProfiler() { return {kNone, Profiler::kNoProfiler}; }

Profilers AndPerf(Profilers profilers) {
  profilers.push_back(Profiler{"perf", Profiler::kPerf}.InMode(profilers[0].mode));
  return profilers;
}

Profiler Off(const Profiler& profrt) {
  return {"profrt off", Profiler::kProfrtOff, profrt.library};
}

Arm MakeArm(const Profiler& profiler, const Trial& trial) {
  const auto measure = [=](const std::string& directory) -> absl::StatusOr<Metrics> {
    std::optional<ScratchDirectory> memory;
    if (profiler.in_memory) memory.emplace("/dev/shm");
    const std::string out = (memory ? memory->path() : directory) + "/" + kProfileName;
    absl::StatusOr<Metrics> metrics = trial(profiler.Environment(out), directory);
    // A profiler that never started would meet every target.
    if (metrics.ok() && profiler.kind == Profiler::kProfrtOn && access(out.c_str(), F_OK) != 0) {
      return absl::UnknownError("no profile was written");
    }
    return metrics;
  };
  return {profiler.name, profiler.kind >= Profiler::kGperftools, measure};
}

std::vector<Arm> ArmsBesideNone(const Profilers& profilers, const Trial& trial) {
  std::vector<Arm> arms = {MakeArm(NoProfiler(), trial)};
  for (const Profiler& profiler : profilers) arms.push_back(MakeArm(profiler, trial));
  return arms;
}

std::vector<Comparison> CompareHandlers(const Results& results) {
  const auto over_peer = [&](const char* metric) {
    return Ratio(results.Of(kProfrt, metric), results.OfBestPeer(metric));
  };
  return {{"median over the best peer's", over_peer(kHandlerMedian)},
          {"mean over the best peer's", over_peer(kHandlerMean)},
          {"p99 over the best peer's", over_peer(kHandlerP99)}};
}

Series AddedOverBestPeer(const Results& results, const std::string& metric) {
  const Series none = results.Of(kNone, metric);
  return Ratio(results.Of(kProfrt, metric) - none, results.OfBestPeer(metric) - none);
}

Series PercentAdded(const Series& value, const Series& baseline) {
  return 100.0 * (Ratio(value, baseline) - 1.0);
}

}  // namespace profrt::benchmarks
