// A forking server whose work comes in phases, with a command before each. For pause_test.cc.
//
//   phases PHASE=COMMAND...     PHASE is First, Paused, Settling or Last
//
// A phase runs in two threads that last for the whole run, in a worker that does too, and in brief
// children. At the end it prints "PHASE CPU ELAPSED", summed over all of them.

#include <err.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <new>
#include <string_view>
#include <thread>

#include "testing/support/burn.h"

PROFRT_DEFINE_BURNER(First)
PROFRT_DEFINE_BURNER(Paused)
PROFRT_DEFINE_BURNER(Settling)
PROFRT_DEFINE_BURNER(Last)

namespace {

using profrt::testing::ClockSeconds;

struct Phase {
  std::string_view name;
  double (*burn)(double seconds);
};
constexpr std::array<Phase, 4> kPhases = {
    {{"First", First}, {"Paused", Paused}, {"Settling", Settling}, {"Last", Last}}};

// More than a paused thread takes to notice a resume.
constexpr double kSeconds = 0.25;
constexpr int kWorkers = 3;
constexpr int kBriefChildren = 20;

struct Shared {
  pthread_barrier_t barrier;
  std::array<std::atomic<double>, kPhases.size()> cpu;
  std::array<std::atomic<double>, kPhases.size()> elapsed;
};
Shared* shared = nullptr;

void Run(std::string_view argument, double seconds) {
  for (size_t i = 0; i < kPhases.size(); ++i) {
    if (!argument.starts_with(kPhases[i].name)) continue;
    const double start = ClockSeconds(CLOCK_MONOTONIC);
    shared->cpu[i] += kPhases[i].burn(seconds);
    shared->elapsed[i] += ClockSeconds(CLOCK_MONOTONIC) - start;
  }
}

void Work(char** phases) {
  for (; *phases != nullptr; ++phases) {
    pthread_barrier_wait(&shared->barrier);
    Run(*phases, kSeconds);
    pthread_barrier_wait(&shared->barrier);
  }
}

void Lead(char** phases) {
  for (; *phases != nullptr; ++phases) {
    const std::string_view phase = *phases;
    if (system(*phases + phase.find('=') + 1) != 0) errx(1, "%s failed", *phases);
    pthread_barrier_wait(&shared->barrier);
    Run(phase, kSeconds);
    for (int i = 0; i < kBriefChildren; ++i) {
      const pid_t child = fork();
      if (child == 0) Run(phase, 0.003), _exit(0);
      waitpid(child, nullptr, 0);
    }
    pthread_barrier_wait(&shared->barrier);
  }
}

}  // namespace

int main(int, char** argv) {
  shared =
      new (mmap(nullptr, sizeof(Shared), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0))
          Shared();
  pthread_barrierattr_t across_processes;
  pthread_barrierattr_init(&across_processes);
  pthread_barrierattr_setpshared(&across_processes, PTHREAD_PROCESS_SHARED);
  pthread_barrier_init(&shared->barrier, &across_processes, kWorkers);
  const pid_t worker = fork();
  if (worker == 0) Work(argv + 1), _exit(0);
  std::thread thread(Work, argv + 1);
  Lead(argv + 1);
  thread.join();
  waitpid(worker, nullptr, 0);
  for (size_t i = 0; i < kPhases.size(); ++i)
    printf("%s %f %f\n", kPhases[i].name.data(), shared->cpu[i].load(), shared->elapsed[i].load());
}
