// What it costs to make, keep and end threads and processes.

#include <err.h>
#include <signal.h>
#include <spawn.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <fstream>
#include <numeric>
#include <thread>

#include "benchmarks/workloads/stacks.h"
#include "benchmarks/workloads/workload.h"

namespace profrt::benchmarks {
namespace {

void PrintLifetime(const std::function<void()>& life) {
  // A profiler that has taken samples has more for fork to copy.
  Work({}, 0.05);
  PrintMetric("time, us", MedianTimes({life})[0] * 1e6);
}

[[noreturn]] void Idle() {
  for (;;) pause();
}

// Returns the ids of `count` new threads, once each has run `first` and gone idle.
std::vector<pid_t> StartIdleThreads(int count, const std::function<void()>& first) {
  static std::atomic<pid_t> ready;
  std::vector<pid_t> tids;
  for (int i = 0; i < count; ++i) {
    StartThreads(1, [&] {
      first();
      ready = gettid();
      ready.notify_one();
      Idle();
    });
    ready.wait(0);
    tids.push_back(ready.exchange(0));
  }
  return tids;
}

// Pages of files are left out, the profile's too, since processes share them.
double AnonymousKib() {
  std::ifstream rollup("/proc/self/smaps_rollup");
  double kib;
  for (std::string word; rollup >> word;) {
    if (word == "Anonymous:" && rollup >> kib) return kib;
  }
  errx(1, "/proc/self/smaps_rollup has no Anonymous line");
}

const Workload kFork("fork", [] { PrintLifetime([] { AwaitChild(ForkChild([] {})); }); });

// All CPU time of a child's life but its work, with its parent's part.
const Workload kWorkingChildren("working-children", [] {
  constexpr double kWork = 0.003;
  const auto used = [] {
    rusage children = {};
    getrusage(RUSAGE_CHILDREN, &children);
    return Seconds(CLOCK_PROCESS_CPUTIME_ID) + children.ru_utime.tv_sec + children.ru_stime.tv_sec +
           (children.ru_utime.tv_usec + children.ru_stime.tv_usec) / 1e6;
  };
  Work({}, 0.05);
  std::vector<double> times(Parameter("seconds", 1) / kWork);
  for (double& time : times) {
    const double start = used();
    // Counts only its own uninterrupted running as work.
    AwaitChild(ForkChild([] {
      constexpr double kLongestStep = 1e-6;
      for (double done = 0, last = Seconds(); done < kWork;) {
        const double now = Seconds();
        if (now - last < kLongestStep) done += now - last;
        last = now;
      }
    }));
    time = used() - start - kWork;
  }
  // Only some children meet a tick, so the median will not do. The slowest tenth is the machine's.
  std::ranges::sort(times);
  times.resize(times.size() - times.size() / 10);
  PrintMetric("CPU besides the work, us",
              std::reduce(times.begin(), times.end()) / times.size() * 1e6);
});

// Children in turn copy `mib` MiB of their parent's memory.
const Workload kCopies("copies", [] {
  std::vector<char> memory(Parameter("mib", 1) * (1 << 20), 1);
  const size_t page = getpagesize();
  const auto copy = [&, bytes = static_cast<volatile char*>(memory.data())] {
    for (size_t at = 0; at < memory.size(); at += page) bytes[at] = 2;
  };
  const double each_child = MedianTimes({[&] { AwaitChild(ForkChild(copy)); }})[0];
  PrintMetric("time for each page, ns", each_child * 1e9 * page / memory.size());
});

const Workload kThread("thread", [] { PrintLifetime([] { std::thread([] {}).join(); }); });

// The program inherits the environment, and with it the profiler.
const Workload kExec("exec", [] {
  PrintLifetime([] {
    char program[] = "/bin/true";
    char* argv[] = {program, nullptr};
    pid_t child;
    Require(posix_spawn(&child, program, nullptr, nullptr, argv, environ), program);
    AwaitChild(child);
  });
});

// The least that a zygote with `count` threads must do for each child.
const Workload kForkWithThreads("fork-with-threads", [] {
  const int count = Parameter("count", 1);
  StartIdleThreads(count, [] {});
  const auto start_threads = [count] {
    for (int i = 0; i < count; ++i) {
      pthread_t thread;
      const auto idle = [](void*) -> void* { Idle(); };
      Require(pthread_create(&thread, nullptr, idle, nullptr), "pthread_create");
    }
  };
  PrintMetric("time, us", MedianTimes({[&] { AwaitChild(ForkChild(start_threads)); }})[0] * 1e6);
});

const Workload kMemory("memory", [] {
  Work({}, Parameter("seconds", 1));
  const double alone = AnonymousKib();
  PrintMetric("process, KiB", alone);
  // Each thread is sampled before it idles, so whatever a sample touches is counted.
  const int count = Parameter("count", 1);
  StartIdleThreads(count, [] { Work({}, 0.01); });
  PrintMetric("idle thread, KiB", (AnonymousKib() - alone) / count);
});

constexpr char kIdleMetric[] = "CPU, ms per second";

const Workload kIdle("idle", [] {
  StartIdleThreads(Parameter("count", 1), [] {});
  const auto rest = [](double seconds) {
    std::this_thread::sleep_for(std::chrono::duration<double>(seconds));
  };
  rest(0.2);
  const double start = Seconds(), cpu_start = Seconds(CLOCK_PROCESS_CPUTIME_ID);
  rest(Parameter("seconds", 1));
  PrintMetric(kIdleMetric,
              1e3 * (Seconds(CLOCK_PROCESS_CPUTIME_ID) - cpu_start) / (Seconds() - start));
});

// The CPU that waking each idle thread `hz` times a second would take, with an empty handler. It is
// scaled from the wake-ups done, since a small machine cannot keep that pace.
const Workload kWakeEach("wake-each", [] {
  static std::atomic<uint64_t> woken;
  signal(SIGUSR1, [](int) { ++woken; });
  const std::vector<pid_t> tids = StartIdleThreads(Parameter("count", 1), [] {});
  const pid_t pid = getpid();
  const double cpu_start = Seconds(CLOCK_PROCESS_CPUTIME_ID);
  MedianTimes({[&] {
    const uint64_t all = woken + tids.size();
    for (const pid_t tid : tids) tgkill(pid, tid, SIGUSR1);
    while (woken < all) usleep(500);
  }});
  const double each = (Seconds(CLOCK_PROCESS_CPUTIME_ID) - cpu_start) / woken;
  PrintMetric(kIdleMetric, 1e3 * each * tids.size() * Parameter("hz", 1));
});

}  // namespace
}  // namespace profrt::benchmarks
