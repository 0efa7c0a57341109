// Programs that wait much, for pause_test.cc. Each prints the truth in seconds.
//
//   light pool RESUME                 workers that each use little CPU; how much of it in Last
//   light wait SECONDS=COMMAND...     one wait that gets no signal, with a command after each
//   delay;
//                                     how long all of it took

#include <err.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <cstring>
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

}  // namespace

int main(int argc, char** argv) {
  if (argc < 3) errx(2, "usage: light pool RESUME | wait SECONDS=COMMAND...");
  std::string_view(argv[1]) == "pool" ? Pool(argv[2]) : Wait(argv + 2);
}
