// Programs for clocks_test.cc. Each prints "NAME PID CPU ELAPSED" for every function that it times.
//
//   clocks_host states     threads that sleep, wait for a lock, read a pipe and spin, in a parent
//                          and a child
//   clocks_host relay      threads that each outlive the one before, the main thread first
//   clocks_host work       user and kernel work, in a thread and in children
//   clocks_host deny|kill COMMAND...   runs it under a filter against perf events

#include <err.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <cstddef>
#include <cstdio>
#include <mutex>
#include <string_view>
#include <thread>

#include "testing/support/burn.h"

using profrt::testing::ClockSeconds;
using profrt::testing::ThreadCpuSeconds;

namespace {

std::mutex lock;
int ends[2];
std::atomic<bool> is_over;

void Require(bool condition) {
  if (!condition) err(1, "a call failed");
}

}  // namespace

PROFRT_DEFINE_BURNER(Compute)

// A weak function is never inlined or cloned.
#define NAMED extern "C" [[gnu::weak]] void

NAMED Sleeps() { Require(usleep(1'500'000) == 0); }
NAMED WaitsForLock() { lock.lock(), lock.unlock(), Require(is_over); }
NAMED ReadsPipe() {
  char byte = 0;
  Require(read(ends[0], &byte, 1) == 1);
}
NAMED Spins() {
  while (!is_over) {
  }
}
NAMED Naps() { Require(usleep(500'000) == 0); }
NAMED InUserCode() { Require(Compute(0.4) > 0); }
NAMED InKernel() {
  static char bytes[1 << 18];
  const int fd = open("/dev/urandom", O_RDONLY);
  for (const double end = ThreadCpuSeconds() + 0.6; ThreadCpuSeconds() < end;) {
    Require(read(fd, bytes, sizeof bytes) == sizeof bytes);
  }
}

namespace {

void Time(const char* name, void (*function)()) {
  const double start = ClockSeconds(CLOCK_MONOTONIC);
  const double cpu_start = ThreadCpuSeconds();
  function();
  dprintf(STDOUT_FILENO, "%s %d %f %f\n", name, getpid(), ThreadCpuSeconds() - cpu_start,
          ClockSeconds(CLOCK_MONOTONIC) - start);
}

void States() {
  Require(pipe(ends) == 0);
  lock.lock();
  std::thread threads[] = {std::thread(Time, "WaitsForLock", WaitsForLock),
                           std::thread(Time, "ReadsPipe", ReadsPipe),
                           std::thread(Time, "Spins", Spins)};
  Time("Sleeps", Sleeps);
  is_over = true;
  lock.unlock();
  Require(write(ends[1], "", 1) == 1);
  for (std::thread& thread : threads) thread.join();
}

void Relay() {
  std::thread([] {
    std::thread([] { Time("Sleeps", Sleeps); }).detach();
    Naps();
  }).detach();
  usleep(100'000);
  pthread_exit(nullptr);
}

void Work() {
  std::thread thread(Time, "InKernel", InKernel);
  Time("InUserCode", InUserCode);
  thread.join();
}

void InParentAndChild(void (*body)()) {
  const pid_t child = fork();
  body();
  int status = 0;
  Require(child == 0 || (waitpid(child, &status, 0) == child && status == 0));
}

void RunWithoutPerfEvents(uint32_t verdict, char** command) {
  sock_filter rules[] = {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
                         BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_perf_event_open, 0, 1),
                         BPF_STMT(BPF_RET | BPF_K, verdict),
                         BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
  const sock_fprog filter = {std::size(rules), rules};
  Require(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
          prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) == 0);
  Require(execvp(command[0], command) == 0);
}

}  // namespace

int main(int argc, char** argv) {
  const std::string_view kind = argc > 1 ? argv[1] : "";
  if (kind == "states") {
    InParentAndChild(States);
  } else if (kind == "relay") {
    Relay();
  } else if (kind == "work") {
    InParentAndChild(Work);
  } else if (argc > 2 && (kind == "deny" || kind == "kill")) {
    RunWithoutPerfEvents(kind == "deny" ? SECCOMP_RET_ERRNO | EPERM : SECCOMP_RET_KILL_PROCESS,
                         argv + 2);
  } else {
    errx(2, "usage: clocks_host states | relay | work | deny COMMAND... | kill COMMAND...");
  }
}
