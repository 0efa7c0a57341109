// Programs for rhythm_test.cc, whose work has a rhythm that a sampler could keep step with.
//
//   rhythm_host periodic WAIT MS   wakes every 20 ms, and runs First and Second for MS each. WAIT
//                                  is `sleep`, `condition`, `timerfd` or `raw`
//   rhythm_host requests           wakes at random, and does equal work in Parse and Render
//   rhythm_host stuck              a thread works and naps, while another is in a wait that no
//                                  signal cuts short
//   rhythm_host crowd              a thread works and rests, among idle ones
//   rhythm_host dodgers            brief threads, of which only some meet a tick
//   rhythm_host rivals N           threads that keep reading their CPU clock, on one processor with
//                                  N that spin
//   rhythm_host phases N           a thread that works steadily, then yields, then naps, beside
//   those
//
// Each prints "FUNCTION CPU ELAPSED CALLS" for the functions that it times.

#include <err.h>
#include <pthread.h>
#include <sched.h>
#include <sys/syscall.h>
#include <sys/timerfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <condition_variable>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <mutex>
#include <random>
#include <string>
#include <thread>

#include "testing/support/burn.h"
#include "testing/support/machine.h"

using profrt::testing::ClockSeconds;
using profrt::testing::ThreadCpuSeconds;

namespace {

struct Total {
  double cpu = 0;
  double elapsed = 0;
  int calls = 0;
};
std::mutex totals_lock;
std::map<std::string, Total> totals;
std::mutex never_free;
std::atomic<int> idlers;

[[gnu::always_inline]] inline void Spin(double seconds) {
  for (const double end = ClockSeconds(CLOCK_MONOTONIC) + seconds;
       ClockSeconds(CLOCK_MONOTONIC) < end;) {
  }
}

[[gnu::always_inline]] inline void UseCpu(double seconds, double between_readings) {
  for (const double end = ThreadCpuSeconds() + seconds; ThreadCpuSeconds() < end;)
    Spin(between_readings);
}

void Time(const char* name, void (*function)(double), double seconds) {
  const double cpu_start = ThreadCpuSeconds();
  const double start = ClockSeconds(CLOCK_MONOTONIC);
  function(seconds);
  const double elapsed = ClockSeconds(CLOCK_MONOTONIC) - start;
  const double cpu = ThreadCpuSeconds() - cpu_start;
  const std::scoped_lock lock(totals_lock);
  Total& total = totals[name];
  total = {total.cpu + cpu, total.elapsed + elapsed, total.calls + 1};
}
#define TIME(function, seconds) Time(#function, function, seconds)

}  // namespace

// A weak function is never inlined or cloned.
#define NAMED extern "C" [[gnu::weak]] void

NAMED First(double seconds) { Spin(seconds); }
NAMED Second(double seconds) { Spin(seconds); }
NAMED ReadsClockFirst(double seconds) { UseCpu(seconds, 20e-6); }
NAMED ReadsClockSecond(double seconds) { UseCpu(seconds, 100e-6); }
NAMED Yields(double seconds) {
  for (int i = 0; i < seconds / 1e-3; ++i) Spin(1e-3), sched_yield();
}
NAMED Dozes(double seconds) {
  for (int i = 0; i < seconds / 1e-3; ++i) Spin(1e-3), usleep(100);
}
NAMED Step(int steps) {
  for (uint64_t state = 1; steps > 0; --steps) asm volatile("" : "+r"(state *= state));
}
// What follows the call keeps their frames, and tells them apart.
NAMED Parse(int steps) { Step(steps), Step(1); }
NAMED Render(int steps) { Step(steps), Step(2); }
NAMED Naps(double seconds) {
  if (usleep(static_cast<useconds_t>(seconds * 1e6)) != 0) err(1, "usleep");
}
NAMED Stuck(double seconds) {
  const timespec time = {static_cast<time_t>(seconds),
                         static_cast<int64_t>(seconds * 1e9) % 1'000'000'000};
  if (vfork() == 0) syscall(SYS_nanosleep, &time, nullptr), _exit(0);
  if (wait(nullptr) < 0) err(1, "wait");
}
NAMED IdlesInHook() {
  for (++idlers;;) pause();
}
NAMED IdlesOnLock() { ++idlers, never_free.lock(), abort(); }

namespace {

void Periodic(const std::string& kind, double seconds) {
  constexpr int64_t kPeriodNs = 20'000'000;
  const int timer = timerfd_create(CLOCK_MONOTONIC, 0);
  auto next_ns = static_cast<int64_t>(ClockSeconds(CLOCK_MONOTONIC) * 1e9);
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable never;
  for (int i = 0; i < 300; ++i) {
    next_ns += kPeriodNs;
    const itimerspec next = {{}, {next_ns / 1'000'000'000, next_ns % 1'000'000'000}};
    uint64_t expiries = 0;
    if (kind == "sleep") {
      clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &next.it_value, nullptr);
    } else if (kind == "condition") {
      never.wait_until(lock,
                       std::chrono::steady_clock::time_point(std::chrono::nanoseconds(next_ns)));
    } else if (kind == "raw") {
      // Like Go's, this passes no hook.
      profrt::testing::UnseenSyscall(SYS_clock_nanosleep, CLOCK_MONOTONIC, TIMER_ABSTIME,
                                     &next.it_value);
    } else if (timerfd_settime(timer, TFD_TIMER_ABSTIME, &next, nullptr) != 0 ||
               read(timer, &expiries, sizeof expiries) < 0) {
      err(1, "timerfd");
    }
    TIME(First, seconds), TIME(Second, seconds);
  }
}

// It reads no CPU clock as it works, which could earn it a perf event and leave ticks untried.
void ServeRequests() {
  constexpr int kTrialSteps = 20'000'000;
  const double start = ThreadCpuSeconds();
  Step(kTrialSteps);
  const double steps_per_ms = kTrialSteps / (ThreadCpuSeconds() - start) / 1000;
  std::minstd_rand random(getpid());
  std::uniform_real_distribution<double> steps(1.5 * steps_per_ms, 2.5 * steps_per_ms);
  for (int i = 0; i < 1500; ++i) {
    usleep(random() % 4000);
    Parse(static_cast<int>(steps(random))), Render(static_cast<int>(steps(random)));
  }
}

void WorkAndNap(double work_seconds, double nap_seconds, int rounds) {
  for (int i = 0; i < rounds; ++i) TIME(First, work_seconds), TIME(Naps, nap_seconds);
}

void BesideStuck() {
  std::thread other(WorkAndNap, 0.05, 0.05, 10);
  TIME(Stuck, 1.2);
  other.join();
  // Shorter than a period, like most reads from a disk.
  for (int i = 0; i < 300; ++i) TIME(Stuck, 0.002), TIME(Second, 0.002);
}

void InCrowd() {
  constexpr int kIdlers = 50;
  never_free.lock();
  for (int i = 0; i < kIdlers; ++i)
    std::thread(IdlesInHook).detach(), std::thread(IdlesOnLock).detach();
  while (idlers < 2 * kIdlers) usleep(1000);
  const double start = ClockSeconds(CLOCK_MONOTONIC);
  WorkAndNap(0.01, 0.15, 12);
  totals["IdlesInHook"] =
      totals["IdlesOnLock"] = {0, kIdlers * (ClockSeconds(CLOCK_MONOTONIC) - start), kIdlers};
}

void AwaitTick() {
  for (const double now = ClockSeconds(CLOCK_MONOTONIC_COARSE);
       ClockSeconds(CLOCK_MONOTONIC_COARSE) == now;) {
  }
}

void Dodgers() {
  timespec resolution;
  clock_getres(CLOCK_MONOTONIC_COARSE, &resolution);
  const double tick = static_cast<double>(resolution.tv_nsec) / 1e9;
  for (int i = 0; i < 240; ++i) {
    const bool dodges = i % 8 != 0;
    AwaitTick();
    std::thread([=] {
      pthread_setname_np(pthread_self(), dodges ? "dodger" : "meeter");
      dodges ? TIME(First, tick / 2) : TIME(Second, tick * 1.2);
    }).join();
  }
}

void StartRivals(int rivals) {
  cpu_set_t one = {};
  CPU_SET(sched_getcpu(), &one);
  if (sched_setaffinity(0, sizeof one, &one) != 0) err(1, "sched_setaffinity");
  for (int i = 0; i < rivals; ++i) std::thread([] { Spin(1e9); }).detach();
}

void ReadClocks() {
  for (int i = 0; i < 10; ++i)
    std::thread([] { TIME(ReadsClockFirst, 0.05), TIME(ReadsClockSecond, 0.05); }).join();
}

void InPhases() {
  for (int i = 0; i < 10; ++i) TIME(First, 0.25), TIME(Yields, 0.05), TIME(Dozes, 0.05);
}

}  // namespace

int main(int argc, char** argv) {
  const std::string kind = argc > 1 ? argv[1] : "";
  if (kind == "periodic" && argc == 4) {
    Periodic(argv[2], atof(argv[3]) / 1000);
  } else if (kind == "requests") {
    ServeRequests();
  } else if (kind == "stuck") {
    BesideStuck();
  } else if (kind == "crowd") {
    InCrowd();
  } else if (kind == "dodgers") {
    Dodgers();
  } else if (kind == "rivals" && argc == 3) {
    StartRivals(atoi(argv[2]));
    ReadClocks();
  } else if (kind == "phases" && argc == 3) {
    StartRivals(atoi(argv[2]));
    InPhases();
  } else {
    errx(2,
         "usage: rhythm_host periodic WAIT MS | requests | stuck | crowd | dodgers | rivals N | "
         "phases N");
  }
  for (const auto& [name, total] : totals) {
    dprintf(STDOUT_FILENO, "%s %f %f %d\n", name.c_str(), total.cpu, total.elapsed, total.calls);
  }
}
