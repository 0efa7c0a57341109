#include "benchmarks/workloads/stacks.h"

#include <array>
#include <atomic>
#include <cmath>
#include <map>
#include <utility>
#include <vector>

#include "benchmarks/handler_times.h"
#include "benchmarks/median.h"
#include "benchmarks/workloads/workload.h"

namespace profrt::benchmarks {
namespace {

// Functions with different frame sizes call each other in an order that `path` seeds.
constexpr int kFunctions = 512;
using Step = uint64_t (*)(int depth, uint64_t path);
extern const std::array<Step, kFunctions> kSteps;

// The work at the top of each stack. A sample that lands on the way there has a shorter stack.
int spins = 20000;

// When not empty, the work sweeps this, and so evicts the profiler's lines from the caches.
std::vector<uint8_t> ballast;

void Sweep() {
  for (size_t i = 0; i < ballast.size(); i += 64) ++ballast[i];
}

// What the work does besides spinning.
void (*chore)() = Sweep;

template <int N>
[[gnu::noinline]] uint64_t Descend(int depth, uint64_t path) {
  volatile uint64_t frame[N % 13 + 1];
  frame[0] = N;
  path = path * 6364136223846793005u + 1442695040888963407u;
  if (depth > 1) return kSteps[(path >> 40) % kFunctions](depth - 1, path) + frame[0];
  chore();
  for (int i = 0; i < spins; ++i) frame[0] = frame[0] + path;
  return frame[0];
}

template <int... N>
constexpr std::array<Step, kFunctions> MakeSteps(std::integer_sequence<int, N...>) {
  return {Descend<N>...};
}
const std::array<Step, kFunctions> kSteps =
    MakeSteps(std::make_integer_sequence<int, kFunctions>());

Stacks ChosenStacks() {
  return {static_cast<int>(Parameter("depth", Stacks().depth)),
          static_cast<uint64_t>(Parameter("paths", Stacks().paths))};
}

// `seconds` of CPU time on one thread, after `fill` seconds of deep stacks that never repeat.
const Workload kOneThread("stacks", [] {
  spins = Parameter("spins", spins);
  ballast.resize(Parameter("sweep_mib", 0) * (1 << 20));
  if (const double fill = Parameter("fill", 0); fill > 0) {
    Work({.depth = 240, .paths = UINT64_MAX}, fill);
    if (ResetHandlerTimes != nullptr) ResetHandlerTimes();
  }
  const double seconds = Parameter("seconds", 1);
  PrintMetric("unit of work, us", seconds * 1e6 / Work(ChosenStacks(), seconds));
});

// The time that the work has lost, for each tick. Ticks come at whole multiples of their length.
constexpr double kTick = 0.004;
std::map<int64_t, double> losses;

void WatchForPauses() {
  constexpr double kLongestStep = 1e-6;
  constexpr double kShortestStop = 0.04;  // While other arms have their turns.
  double last = Seconds();
  for (int i = 0; i < 20000; ++i) {
    const double now = Seconds();
    const double step = now - std::exchange(last, now);
    if (step < kLongestStep || step > kShortestStop) continue;
    losses[std::llround((now - step) / kTick)] += step;
    last = Seconds();
  }
}

// All that a thread loses from one tick to the next, in the kernel and in any handler.
const Workload kPauses("pauses", [] {
  spins = 0;
  chore = WatchForPauses;
  const double recorder_start = RecorderSeconds();
  Work(ChosenStacks(), Parameter("seconds", 1));
  const double recorder_share = (RecorderSeconds() - recorder_start) / losses.size();
  std::vector<double> times;
  for (const auto& [tick, loss] : losses) times.push_back(loss);
  PrintMetric("pause, us", (Median(times) + recorder_share) * 1e6);
});

// `seconds` of CPU time shared among `count` threads.
const Workload kThreads("stacks-in-threads", [] {
  static std::atomic<int> running;
  const int count = running = Parameter("count", 1);
  StartThreads(count, [count] {
    Work(ChosenStacks(), Parameter("seconds", 1) / count);
    if (--running == 0) running.notify_one();
  });
  while (const int left = running) running.wait(left);
});

// `seconds` of CPU time shared among `count` children, `together` at a time.
const Workload kChildren("stacks-in-children", [] {
  const int count = Parameter("count", 1);
  std::vector<pid_t> children(Parameter("together", count));
  Work(ChosenStacks(), Parameter("parent_seconds", 0));
  for (int started = 0; started < count; started += children.size()) {
    for (pid_t& child : children) {
      child = ForkChild([count] { Work(ChosenStacks(), Parameter("seconds", 1) / count); });
    }
    for (const pid_t child : children) AwaitChild(child);
  }
});

}  // namespace

uint64_t Work(Stacks stacks, double cpu_seconds) {
  const double end = Seconds(CLOCK_THREAD_CPUTIME_ID) + cpu_seconds;
  uint64_t done = 0;
  // Reading the clock is a system call, so most samples would land there if each unit did it.
  const int batch = ballast.empty() ? 32 : 1;
  while (Seconds(CLOCK_THREAD_CPUTIME_ID) < end) {
    for (int i = 0; i < batch; ++i) kSteps[0](stacks.depth, done++ % stacks.paths);
  }
  return done;
}

}  // namespace profrt::benchmarks
