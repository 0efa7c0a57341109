#include "absl/strings/str_cat.h"
#include "benchmarks/rows.h"

namespace profrt::benchmarks {
namespace {

constexpr double kSeconds = 6;
constexpr char kPaused[] = "paused";

Profiler Paused(const Profiler& profiler) {
  return profiler.Named(kPaused).With("PROFRT_PAUSED=1");
}

Series PausedOverUsual(const Results& results, const std::string& metric) {
  return Ratio(results.Of(kPaused, metric), results.Of(kProfrt, metric));
}

Row Timing(const Rig& rig) {
  const Profiler half_timed = {"", Profiler::kProfrtOn, rig.half_timed};
  const Words stacks = {"stacks", rig.SecondsParameter(kSeconds)};
  const std::vector<Arm> arms = {MakeArm(half_timed.Named("40 frames"), rig.Workload(stacks)),
                                 MakeArm(half_timed.Named("40 frames, caches swept"),
                                         rig.Workload(stacks + Words{"sweep_mib=32"}))};
  return {"timing",
          "What reading the time and writing it to the timeline add to the handler, at 250 Hz",
          arms, [arms](const Results& results) {
            std::vector<Comparison> comparisons;
            for (const Arm& arm : arms) {
              comparisons.push_back({absl::StrCat("added on ", arm.name, ", %"),
                                     PercentAdded(results.Of(arm.name, "timed sample, us"),
                                                  results.Of(arm.name, "untimed sample, us")),
                                     10});
            }
            return comparisons;
          }};
}

Row PausedBusy(const Rig& rig) {
  return {"paused", "One busy thread of a paused run",
          rig.TimedArms({rig.profrt, Paused(rig.profrt)},
                        rig.Workload({"stacks", rig.SecondsParameter(kSeconds)})),
          [](const Results& results) -> std::vector<Comparison> {
            const Series signals = PausedOverUsual(results, kHandlerRuns);
            return {{"signals over the usual", signals, 0.1},
                    {"time in the handler over the usual",
                     signals * PausedOverUsual(results, kHandlerMedian), 0.1}};
          }};
}

Row PausedIdle(const Rig& rig, int threads) {
  const Profiler wall = rig.profrt.InMode("wall");
  const Trial idle =
      rig.Workload({"idle", absl::StrCat("count=", threads), rig.SecondsParameter(3)});
  return {absl::StrCat("paused-idle-", threads),
          absl::StrCat(threads, " idle threads of a paused run in wall mode"),
          {MakeArm(wall, idle), MakeArm(Paused(wall), idle)},
          [](const Results& results) -> std::vector<Comparison> {
            return {{"CPU over the usual", PausedOverUsual(results, "CPU, ms per second"), 0.1}};
          }};
}

// A child of a paused run still needs its mappings, and a timer by which to find a resume.
Row PausedForks(const Rig& rig) {
  const Profiler off = Off(rig.profrt);
  return {"paused-fork", "A paused run's children that each work for 3 ms",
          ArmsBesideNone({rig.profrt, Paused(rig.profrt), off},
                         rig.Workload({"working-children", rig.SecondsParameter(2)})),
          [off](const Results& results) -> std::vector<Comparison> {
            const auto added = [&](const std::string& arm, const std::string& baseline) -> Series {
              constexpr char kCpu[] = "CPU besides the work, us";
              return results.Of(arm, kCpu) - results.Of(baseline, kCpu);
            };
            return {
                {"added, over the usual", Ratio(added(kPaused, kNone), added(kProfrt, kNone)), 0.1},
                {"added to a library that is loaded and off, us", added(kPaused, off.name)}};
          }};
}

Row Faults(const Rig& rig, const std::string& name, int mib) {
  return {
      name, absl::StrCat("Faults mode, on children that only copy ", mib, " MiB each"),
      ArmsBesideNone(AndPerf({rig.profrt.InMode("faults")}),
                     rig.Workload({"copies", absl::StrCat("mib=", mib), rig.SecondsParameter(2)})),
      [](const Results& results) -> std::vector<Comparison> {
        constexpr char kPage[] = "time for each page, ns";
        return {{"added, %", PercentAdded(results.Of(kProfrt, kPage), results.Of(kNone, kPage))},
                {"added, over what perf adds", AddedOverBestPeer(results, kPage), 0.5}};
      }};
}

}  // namespace

std::vector<Row> RecorderRows(const Rig& rig) {
  return {Timing(rig),
          PausedBusy(rig),
          PausedIdle(rig, 20),
          PausedIdle(rig, 1000),
          PausedForks(rig),
          Faults(rig, "faults", 64),
          Faults(rig, "faults-small", 4)};
}

}  // namespace profrt::benchmarks
