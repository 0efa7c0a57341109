// Workloads that call profrt's C API, and so are linked with it.

#include <err.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

#include "benchmarks/workloads/workload.h"
#include "profrt/profrt.h"
#include "profrt/zygote.h"

namespace profrt::benchmarks {
namespace {

// Each call changes the value, to one of a few hundred, as a server's requests would.
class Tenants {
 public:
  Tenants() {
    for (size_t i = 0; i < kCount; ++i) names_[i] = "tenant-" + std::to_string(i * 7919);
    SetEach();
  }

  void SetNext() { Require(profrt_set_label("tenant", names_[next_++ % kCount].c_str()), "label"); }

  void SetEach() {
    for (size_t i = 0; i < kCount; ++i) SetNext();
  }

 private:
  static constexpr size_t kCount = 256;
  std::string names_[kCount];
  size_t next_ = 0;
};

// Counts the system calls of a child that runs `warm_up` unseen and then `body`. Its signals are
// dropped, so the profiler's handler adds none.
int CountSystemCalls(const std::function<void()>& warm_up, const std::function<void()>& body) {
  const pid_t child = ForkChild([&] {
    warm_up();
    if (ptrace(PTRACE_TRACEME, 0, 0, 0) != 0) err(1, "ptrace");
    raise(SIGSTOP);
    body();
    raise(SIGKILL);  // An exit would add the profiler's own last calls.
  });
  int stops = 0, status;
  bool started = false;
  while (waitpid(child, &status, 0) == child && WIFSTOPPED(status)) {
    started |= WSTOPSIG(status) == SIGSTOP;
    stops += WSTOPSIG(status) == SIGTRAP;
    ptrace(started ? PTRACE_SYSCALL : PTRACE_CONT, child, 0, 0);
  }
  if (!started) errx(1, "cannot trace a child");
  return stops / 2;  // One on entry and one on return.
}

const Workload kLabel("label", [] {
  Tenants tenants;
  const std::vector<double> times = MedianCallTimes([&] { tenants.SetNext(); },
                                                    [] {
                                                      timespec now;
                                                      clock_gettime(CLOCK_MONOTONIC, &now);
                                                    });
  PrintMetric("label, ns", times[0]);
  PrintMetric("clock_gettime, ns", times[1]);
  const auto set_each = [&] { tenants.SetEach(); };
  PrintMetric("system calls",
              CountSystemCalls(set_each, set_each) - CountSystemCalls(set_each, [] {}));
});

const Workload kSpawn("spawn", [] {
  const auto wait_at_checkpoints = [](void*) {
    for (;;) {
      profrt_zygote_checkpoint();
      usleep(10'000);
    }
  };
  std::vector<char> identities(Parameter("count", 1));
  for (char& identity : identities) {
    Require(profrt_zygote_thread(wait_at_checkpoints, &identity), "zygote thread");
  }
  Require(profrt_zygote_freeze(10'000), "freeze");
  const auto spawn = [] {
    pid_t child;
    Require(profrt_zygote_spawn(&child), "spawn");
    if (child == 0) _exit(0);
    AwaitChild(child);
  };
  PrintMetric("time, us", MedianTimes({spawn})[0] * 1e6);
});

}  // namespace
}  // namespace profrt::benchmarks
