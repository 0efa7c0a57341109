// Uses CPU in threads and children of several shapes. As each thread ends it prints a line:
// its pid, tid and the seconds on its own CPU clock.

#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>
#include <functional>
#include <map>
#include <random>
#include <string>
#include <thread>
#include <vector>

#include "testing/support/burn.h"

PROFRT_DEFINE_BURNER(Burn)

namespace {

void Report() {
  dprintf(STDOUT_FILENO, "%d %ld %.6f\n", getpid(), syscall(SYS_gettid),
          profrt::testing::ThreadCpuSeconds());
}

void Work(double seconds) {
  Burn(seconds);
  Report();
}

void InChild(const std::function<void()>& body) {
  if (fork() != 0) return;
  body();
  _exit(0);
}

void WaitForChildren() {
  while (wait(nullptr) > 0) {
  }
}

void EqualThreads() {
  const std::jthread other(Work, 0.8);
  Work(0.8);
}

void UnequalPools() {
  std::vector<std::jthread> pool;
  for (unsigned seed = 0; seed < 4; ++seed) {
    pool.emplace_back([seed] {
      std::minstd_rand random(seed + 1);
      for (int i = 0; i < 200; ++i) {
        Burn(0.001);
        usleep(1000 + random() % 6000);
      }
      Report();
    });
  }
  Work(0.8);
}

void Prefork(double scale) {
  for (const double seconds : {0.15 * scale, 0.3 * scale, 0.45 * scale}) {
    InChild([seconds] {
      const std::jthread other(Work, seconds);
      Work(seconds);
    });
  }
  Work(0.3 * scale);
  WaitForChildren();
}

// In a child, as the first thread's clock includes loading the program, which in an emulator is
// long and which no profiler can sample.
void LongPrefork() {
  InChild([] { Prefork(5); });
  WaitForChildren();
}

// Each generation forks the next from a thread that is not its first.
void Generations(int left) {
  if (left > 0) {
    std::jthread([left] {
      InChild([left] { Generations(left - 1); });
      Work(0.2);
    }).join();
  }
  Work(0.2);
  WaitForChildren();
}

void ShortChildren() {
  std::minstd_rand random(1);
  for (int i = 0; i < 1500; ++i) {
    // Uneven, or they would keep step with the kernel's tick.
    const double seconds = 0.0005 + static_cast<double>(random() % 2000) / 1e6;
    InChild([seconds] { Work(seconds); });
    WaitForChildren();
  }
}

// Part of each child's time comes after its last instruction, as the kernel frees its memory.
void CostlyExits() {
  constexpr size_t kSize = 128 << 20;
  for (int i = 0; i < 10; ++i) {
    InChild([] {
      void* const pages =
          mmap(nullptr, kSize, PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
      if (pages == MAP_FAILED) abort();
      Work(0.02);
    });
    WaitForChildren();
  }
}

// Nearly all of each child's time is spent loading this program again.
void Executions() {
  for (int i = 0; i < 600; ++i) {
    InChild([] { execl("/proc/self/exe", "skew_host", "report", nullptr); });
    WaitForChildren();
  }
}

}  // namespace

int main(int argc, char** argv) {
  const std::map<std::string, std::function<void()>> shapes = {
      {"threads", EqualThreads},
      {"pools", UnequalPools},
      {"prefork", [] { Prefork(1); }},
      {"long_prefork", LongPrefork},
      {"grandchildren", [] { Generations(2); }},
      {"short", ShortChildren},
      {"exits", CostlyExits},
      {"executions", Executions},
      {"report", Report},
  };
  if (argc != 2 || !shapes.contains(argv[1])) return 2;
  shapes.at(argv[1])();
}
