#include <cstdio>

#include "absl/strings/str_cat.h"
#include "benchmarks/median.h"
#include "benchmarks/rows.h"

namespace profrt::benchmarks {
namespace {

constexpr char kTime[] = "time, us";

Row AddedTime(const std::string& name, const std::string& description, const Profilers& profilers,
              const Trial& trial, double at_most) {
  return {name, description, ArmsBesideNone(profilers, trial),
          [at_most](const Results& results) -> std::vector<Comparison> {
            return {{"added, us", results.Of(kProfrt, kTime) - results.Of(kNone, kTime)},
                    {"added, over what the best peer adds", AddedOverBestPeer(results, kTime),
                     at_most}};
          }};
}

// Starts `argv` again and again, each time as a new run with no earlier profile in its way.
Trial FreshStarts(const Words& argv, int count) {
  return [=](const Words& environment, const std::string& directory) -> absl::StatusOr<Metrics> {
    std::vector<double> times;
    for (int i = 0; i < count; ++i) {
      std::remove((directory + "/" + kProfileName).c_str());
      const absl::StatusOr<Outcome> outcome = Run({argv, environment}, directory);
      if (!outcome.ok()) return outcome.status();
      times.push_back(outcome->elapsed_seconds * 1e6);
    }
    return Metrics{{kTime, Median(times)}};
  };
}

Row LargeStart(const Rig& rig) {
  Row row = AddedTime("large-start", "Start and exit of a very large program, `chromium --version`",
                      rig.Contenders(),
                      FreshStarts({FindProgram("chromium"), "--version"}, rig.quick ? 3 : 15), NAN);
  row.programs = {"chromium"};
  return row;
}

Row Memory(const Rig& rig) {
  return {"memory", "Anonymous memory of a process, and of a thread that has worked and gone idle",
          ArmsBesideNone(rig.Contenders(), rig.Workload({"memory", rig.SecondsParameter(2),
                                                         rig.quick ? "count=25" : "count=100"})),
          [](const Results& results) -> std::vector<Comparison> {
            constexpr char kThread[] = "idle thread, KiB";
            return {{"added to a process, over what the best peer adds",
                     AddedOverBestPeer(results, "process, KiB"), 0.25},
                    {"added to an idle thread, KiB",
                     results.Of(kProfrt, kThread) - results.Of(kNone, kThread), 16}};
          }};
}

Row HookedCalls(const Rig& rig) {
  const Profiler off = Off(rig.profrt);
  Profiler wall = rig.profrt.Named("profrt in wall mode");
  wall.mode = "wall";
  const Profilers profilers = {rig.profrt, off, wall};
  return {
      "hooks", "Hooked calls, beside libc's own in the same process",
      ArmsBesideNone(profilers, rig.Workload({"hooked-calls", rig.SecondsParameter(0.2)})),
      [profilers](const Results& results) {
        std::vector<Comparison> comparisons;
        for (const std::string call : {"sigprocmask pair", "sigprocmask pair, all signals",
                                       "sigaction", "clock_gettime", "syscall", "poll"}) {
          for (const Profiler& profiler : profilers) {
            comparisons.push_back({absl::StrCat("added to ", call, ", ", profiler.name, ", %"),
                                   PercentAdded(results.Of(profiler.name, call + ", ns"),
                                                results.Of(profiler.name, call + " in libc, ns")),
                                   profiler.mode == "wall" ? NAN : 10});
          }
        }
        return comparisons;
      }};
}

Row WallIdle(const Rig& rig) {
  const Words parameters = {"count=1000", rig.SecondsParameter(3), absl::StrCat("hz=", kDefaultHz)};
  static constexpr char kWakeEach[] = "waking each";
  std::vector<Arm> arms = {
      MakeArm(NoProfiler().Named(kWakeEach), rig.Workload(Words{"wake-each"} + parameters))};
  for (Profiler profiler : rig.Contenders(Profiler::kAsyncProfiler)) {
    profiler.mode = "wall";
    arms.push_back(MakeArm(profiler, rig.Workload(Words{"idle"} + parameters)));
  }
  return {"wall-idle", "1,000 idle threads in wall mode", arms,
          [](const Results& results) -> std::vector<Comparison> {
            constexpr char kCpu[] = "CPU, ms per second";
            const Series ours = results.Of(kProfrt, kCpu);
            return {{"CPU over that of waking each", Ratio(ours, results.Of(kWakeEach, kCpu)), 0.5},
                    {"CPU over the best peer's", Ratio(ours, results.OfBestPeer(kCpu)), 0.5}};
          }};
}

Row Label(const Rig& rig) {
  return {
      "label",
      "Setting a label to one of 256 values already seen",
      {MakeArm(rig.profrt, rig.Workload({"label", rig.SecondsParameter(0.5)}, "api"))},
      [](const Results& results) -> std::vector<Comparison> {
        return {
            {"over one clock_gettime",
             Ratio(results.Of(kProfrt, "label, ns"), results.Of(kProfrt, "clock_gettime, ns")), 2},
            {"system calls", results.Of(kProfrt, "system calls"), 0}};
      }};
}

Row Spawn(const Rig& rig) {
  const Words parameters = {"count=8", rig.SecondsParameter(1)};
  const Trial spawn = rig.Workload(Words{"spawn"} + parameters, "api");
  const Profiler off = Off(rig.profrt);
  return {"spawn",
          "A zygote's spawn with 8 threads, beside a bare fork and 8 pthread_create",
          {MakeArm(NoProfiler(), rig.Workload(Words{"fork-with-threads"} + parameters)),
           MakeArm(rig.profrt, spawn), MakeArm(off, spawn)},
          [off](const Results& results) -> std::vector<Comparison> {
            const Series bare = results.Of(kNone, kTime);
            return {{"profiling on, over bare", Ratio(results.Of(kProfrt, kTime), bare), 1.3},
                    {"profiling off, over bare", Ratio(results.Of(off.name, kTime), bare), 1.3}};
          }};
}

}  // namespace

std::vector<Row> HostRows(const Rig& rig) {
  const auto timed = [&](const char* workload) {
    return rig.Workload({workload, rig.SecondsParameter(1)});
  };
  return {
      AddedTime("fork", "fork, exit and wait", AndPerf(rig.Contenders()), timed("fork"), 0.15),
      AddedTime("thread", "Creating and joining a thread. gperftools tracks none, so is left out",
                AndPerf(rig.Contenders(Profiler::kAsyncProfiler)), timed("thread"), 0.5),
      AddedTime("start", "Start and exit of `true`, with a new profile", rig.Contenders(),
                FreshStarts({"/bin/true"}, rig.quick ? 15 : 100), 0.1),
      AddedTime("join", "Start and exit of `true`, run by a profiled parent",
                AndPerf(rig.Contenders()), timed("exec"), 0.2),
      LargeStart(rig),
      Memory(rig),
      HookedCalls(rig),
      WallIdle(rig),
      Label(rig),
      Spawn(rig),
  };
}

}  // namespace profrt::benchmarks
