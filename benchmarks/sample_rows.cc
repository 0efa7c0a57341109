#include <fcntl.h>
#include <unistd.h>

#include <thread>

#include "benchmarks/files.h"
#include "benchmarks/rows.h"

namespace profrt::benchmarks {
namespace {

constexpr double kSeconds = 6;
constexpr char kNewStacks[] = "paths=1e18";
constexpr char kUnitOfWork[] = "unit of work, us";

Trial Stacks(const Rig& rig, const Words& parameters) {
  return rig.Workload(Words{"stacks", rig.SecondsParameter(kSeconds)} + parameters);
}

// Runs `trial` while `threads` threads of the driver do `disturb` until they are told to stop.
Trial Beside(unsigned threads, void (*disturb)(std::stop_token, const std::string& directory),
             const Trial& trial) {
  return [=](const Words& environment, const std::string& directory) {
    std::vector<std::jthread> running;
    for (unsigned i = 0; i < threads; ++i) running.emplace_back(disturb, directory);
    return trial(environment, directory);
  };
}

void SweepMemory(std::stop_token stop, const std::string&) {
  std::vector<char> memory(64 << 20);
  volatile char* bytes = memory.data();
  while (!stop.stop_requested()) {
    for (size_t i = 0; i < memory.size(); i += 64) bytes[i] = 1;
  }
}

// syncfs writes the profile's pages back too, after which the next store to each faults.
void WriteAndSync(std::stop_token stop, const std::string& directory) {
  const std::string block(32 << 20, 'x');
  const int file_system = open(directory.c_str(), O_RDONLY | O_CLOEXEC);
  while (!stop.stop_requested()) {
    WriteFile(directory + "/ballast", block);
    syncfs(file_system);
  }
  close(file_system);
}

Comparison Between(const Results& results, const std::string& arm, const std::string& baseline,
                   const std::string& metric, double at_most = NAN) {
  return {metric.substr(0, metric.find(',')) + ": " + arm + " over " + baseline,
          Ratio(results.Of(arm, metric), results.Of(baseline, metric)), at_most};
}

Row Handler(const Rig& rig) {
  return {"handler", "Time in the signal handler, 40 frames, 256 call paths",
          rig.TimedArms(rig.Contenders(), Stacks(rig, {})), [](const Results& results) {
            std::vector<Comparison> comparisons = CompareHandlers(results);
            comparisons[0].at_most = 0.2;
            comparisons[1].at_most = 0.33;
            comparisons[2].at_most = 0.5;
            return comparisons;
          }};
}

Row Pause(const Rig& rig) {
  Profilers profilers = AndPerf(rig.Contenders());
  profilers.push_back(rig.Floor());
  return {"pause", "All that a thread loses at a sample, in the kernel too, on the same stacks",
          ArmsBesideNone(profilers, rig.Workload({"pauses", rig.SecondsParameter(2)})),
          [](const Results& results) -> std::vector<Comparison> {
            constexpr char kPause[] = "pause, us";
            const Series none = results.Of(kNone, kPause);
            return {
                {"added, us", results.Of(kProfrt, kPause) - none},
                {"added, over what the best peer adds", AddedOverBestPeer(results, kPause), 0.45},
                {"the same for an empty signal",
                 Ratio(results.Of(kFloor, kPause) - none, results.OfBestPeer(kPause) - none)}};
          }};
}

Row Scaling(const Rig& rig) {
  std::vector<Arm> arms;
  const auto add = [&](const char* name, const char* workload, const char* count) {
    arms.push_back(rig.TimedArm(
        rig.profrt.Named(name),
        rig.Workload({workload, count, "paths=1", rig.SecondsParameter(2 * kSeconds)})));
  };
  add("1 thread", "stacks-in-threads", "count=1");
  add("64 threads", "stacks-in-threads", "count=64");
  add("64 processes", "stacks-in-children", "count=64");
  return {"scaling", "profrt's handler when many share one hot stack", arms,
          [](const Results& results) -> std::vector<Comparison> {
            return {Between(results, "64 threads", "1 thread", kHandlerMedian, 1.5),
                    Between(results, "64 processes", "1 thread", kHandlerMedian, 2)};
          }};
}

Row FirstSample(const Rig& rig) {
  static constexpr char kWarm[] = "profrt, in a parent";
  const Trial children =
      rig.Workload({"stacks-in-children", "together=1", "parent_seconds=0.1",
                    rig.quick ? "count=50" : "count=400", rig.SecondsParameter(kSeconds)});
  return {
      "first-sample",
      "A forked child's first sample. No peer with a handler samples children",
      {rig.TimedArm(rig.profrt, children), rig.TimedArm(rig.profrt.Named(kWarm), Stacks(rig, {}))},
      [](const Results& results) -> std::vector<Comparison> {
        return {{"over a parent's median",
                 Ratio(results.Of(kProfrt, kFirstInChild), results.Of(kWarm, kHandlerMedian)), 8}};
      }};
}

Row FullFile(const Rig& rig) {
  return {"full-file",
          "profrt's handler on stacks that never repeat, in an empty file and in a filled one",
          {rig.TimedArm(rig.profrt.Named("empty"), Stacks(rig, {kNewStacks})),
           rig.TimedArm(rig.profrt.Named("filled").With("PROFRT_SIZE=512K"),
                        Stacks(rig, {kNewStacks, "fill=2"}))},
          [](const Results& results) -> std::vector<Comparison> {
            return {Between(results, "filled", "empty", kHandlerMedian),
                    Between(results, "filled", "empty", kHandlerP99)};
          }};
}

Row WriteBack(const Rig& rig) {
  Profiler in_memory = rig.profrt.Named("/dev/shm");
  in_memory.in_memory = true;
  return {"write-back",
          "profrt's handler beside synced writes, with the profile on that disk and in /dev/shm",
          rig.TimedArms({rig.profrt.Named("disk"), in_memory},
                        Beside(1, WriteAndSync, Stacks(rig, {}))),
          [](const Results& results) -> std::vector<Comparison> {
            return {Between(results, "disk", "/dev/shm", kHandlerMean),
                    Between(results, "disk", "/dev/shm", kHandlerP99),
                    {"longest handler run on disk, us", results.Of("disk", kHandlerMax)}};
          }};
}

// Of the peers, only async-profiler samples each thread's elapsed time or outruns the tick.
Row OtherClock(const Rig& rig, const std::string& name, const std::string& description,
               const std::string& mode, int hz) {
  Profilers profilers = rig.Contenders(Profiler::kAsyncProfiler);
  for (Profiler& profiler : profilers) {
    profiler.mode = mode;
    profiler.hz = hz;
  }
  std::vector<Arm> arms = rig.TimedArms(profilers, Stacks(rig, {}));
  arms.push_back(MakeArm(NoProfiler(), Stacks(rig, {})));
  return {name, description, arms, [](const Results& results) {
            std::vector<Comparison> comparisons = CompareHandlers(results);
            comparisons.push_back(
                {"CPU added to the work, %",
                 PercentAdded(results.Of(kProfrt, kUnitOfWork), results.Of(kNone, kUnitOfWork))});
            return comparisons;
          }};
}

}  // namespace

std::vector<Row> SampleRows(const Rig& rig) {
  const Trial cold =
      Beside(std::thread::hardware_concurrency(), SweepMemory, Stacks(rig, {"sweep_mib=32"}));
  return {
      InTurns(Pause(rig)),
      Handler(rig),
      {"shallow", "The handler on 5 frames, with those of start-up below them",
       rig.TimedArms(rig.Contenders(), Stacks(rig, {"depth=5"})), CompareHandlers},
      {"deep",
       "The handler on 250 frames in all. async-profiler cuts stacks at 128, so is left out",
       rig.TimedArms(rig.Contenders(Profiler::kGperftools),
                     Stacks(rig, {"depth=244", "spins=200000"})),
       CompareHandlers},
      {"cold", "The handler with cold caches, while every core is busy",
       rig.TimedArms(rig.Contenders(), cold), CompareHandlers},
      Scaling(rig),
      FirstSample(rig),
      FullFile(rig),
      WriteBack(rig),
      OtherClock(rig, "wall", "One busy thread in wall mode", "wall", kDefaultHz),
      OtherClock(rig, "2000hz", "One busy thread at 2,000 Hz", "cpu", 2000),
  };
}

}  // namespace profrt::benchmarks
