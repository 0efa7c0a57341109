// Programs that wait much, for pause_test.cc. Each prints the truth in seconds.
//
//   light pool RESUME                 workers that each use little CPU; how much of it in Last
//   light wait SECONDS=COMMAND...     a wait that gets no signal, with a command after each delay;
//                                     how long all of it took
//   light late RESUME                 such waits that begin in a pause; their number, and the sum
//   of
//                                     the times of day at which they ended
//   light idle RESUME                 idle threads, some of which end; how long the others rest
//   after
//                                     they have had a quarter of a second

#include <err.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <mutex>
#include <shared_mutex>
#include <string_view>
#include <thread>
#include <vector>

#include "testing/support/burn.h"

PROFRT_DEFINE_BURNER(Paused)
PROFRT_DEFINE_BURNER(Last)

extern "C" [[gnu::weak]] void Receives(int fd) {
  std::array<char, 2> bytes;
  if (recv(fd, bytes.data(), bytes.size(), MSG_WAITALL) != 2) err(1, "recv");
}

extern "C" [[gnu::noinline]] void Rests(std::shared_mutex& lock) {
  const std::shared_lock held(lock);
}

namespace {

double Now() { return profrt::testing::ClockSeconds(CLOCK_MONOTONIC); }

void RunCommand(const char* command) {
  if (system(command) != 0) errx(1, "%s failed", command);
}

void Pool(const char* resume) {
  constexpr int kWorkers = 10;
  std::atomic<int> ready = 0;
  std::atomic<bool> is_resumed = false;
  std::atomic<double> used = 0;
  const auto work = [&] {
    // Enough to meet a tick, and so to find the run paused.
    Paused(0.02);
    for (++ready; !is_resumed;) usleep(20'000);
    for (int i = 0; i < 15; ++i) usleep(20'000);
    for (int i = 0; i < 10; ++i) used += Last(0.005), usleep(20'000);
  };
  std::vector<std::thread> workers(kWorkers);
  for (std::thread& worker : workers) worker = std::thread(work);
  while (ready < kWorkers) usleep(1000);
  RunCommand(resume);
  is_resumed = true;
  for (std::thread& worker : workers) worker.join();
  printf("%f\n", used.load());
}

void Wait(char** steps) {
  std::array<int, 2> ends;
  if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data()) != 0) err(1, "socketpair");
  const double start = Now();
  std::thread waiter(Receives, ends[0]);
  for (; *steps != nullptr; ++steps) {
    usleep(static_cast<useconds_t>(atof(*steps) * 1e6));
    RunCommand(strchr(*steps, '=') + 1);
  }
  if (write(ends[1], "ab", 2) != 2) err(1, "write");
  waiter.join();
  printf("%f\n", Now() - start);
}

void Late(const char* resume) {
  constexpr int kWaiters = 30;
  std::vector<std::array<int, 2>> pairs(kWaiters);
  std::vector<std::thread> waiters;
  for (std::array<int, 2>& ends : pairs) {
    if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data()) != 0) err(1, "socketpair");
    waiters.emplace_back([&ends] { usleep(50'000), Receives(ends[0]); });
  }
  usleep(300'000);
  RunCommand(resume);
  usleep(300'000);
  double ends_sum = 0;
  for (int i = 0; i < kWaiters; ++i) {
    if (write(pairs[i][1], "ab", 2) != 2) err(1, "write");
    waiters[i].join();
    ends_sum += profrt::testing::ClockSeconds(CLOCK_REALTIME);
  }
  printf("%d %f\n", kWaiters, ends_sum);
}

void Idle(const char* resume) {
  constexpr int kThreads = 20;
  std::array<std::shared_mutex, 2> locks;
  std::vector<std::thread> threads;
  usleep(50'000);
  for (std::shared_mutex& lock : locks) {
    lock.lock();
    for (int i = 0; i < kThreads; ++i) threads.emplace_back(Rests, std::ref(lock));
    usleep(300'000);
  }
  locks[0].unlock();
  std::array<int, 2> ends;
  if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data()) != 0) err(1, "socketpair");
  threads.emplace_back([&] {
    usleep(300'000);
    RunCommand(resume);
    usleep(250'000);
    const double start = Now();
    usleep(500'000);
    printf("%f\n", kThreads * (Now() - start));
    if (write(ends[1], "ab", 2) != 2) err(1, "write");
  });
  // The first thread, which has so far looked out for the others, now gets no signal.
  Receives(ends[0]);
  locks[1].unlock();
  for (std::thread& thread : threads) thread.join();
}

}  // namespace

int main(int argc, char** argv) {
  const std::string_view kind = argc > 2 ? argv[1] : "";
  if (kind == "pool") {
    Pool(argv[2]);
  } else if (kind == "wait") {
    Wait(argv + 2);
  } else if (kind == "late") {
    Late(argv[2]);
  } else if (kind == "idle") {
    Idle(argv[2]);
  } else {
    errx(2, "see the top of light.cc for its use");
  }
}
