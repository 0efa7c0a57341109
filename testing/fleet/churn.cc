// churn CHILDREN MICROSECONDS: forks that many children in turn, each of which uses that much CPU
// under a stack that no other has. Prints a line at the start, and the tree's CPU time at the end.
// SIGTERM ends it early.
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>

#include "testing/support/burn.h"

PROFRT_DEFINE_BURNER(Work)

namespace {

volatile std::sig_atomic_t is_stopping = 0;

void Spell(uint64_t number, double seconds);
void Zero(uint64_t rest, double seconds) { Spell(rest, seconds); }
void One(uint64_t rest, double seconds) { Spell(rest, seconds); }

void Spell(uint64_t number, double seconds) {
  if (number == 0) {
    Work(seconds);
  } else {
    (number % 2 == 0 ? Zero : One)(number / 2, seconds);
  }
}

double Seconds(timeval time) {
  return static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_usec) / 1e6;
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 3) return 2;
  std::signal(SIGTERM, [](int) { is_stopping = 1; });
  std::puts("ready");
  std::fflush(stdout);
  const uint64_t children = std::strtoull(argv[1], nullptr, 10);
  for (uint64_t child = 1; child <= children && is_stopping == 0; ++child) {
    if (fork() == 0) {
      Spell(child, std::strtod(argv[2], nullptr) / 1e6);
      _exit(0);
    }
    int status = 0;
    if (wait(&status) < 0 || status != 0) return 1;
  }
  rusage usage = {};
  getrusage(RUSAGE_CHILDREN, &usage);
  std::printf("%f\n", Seconds(usage.ru_utime) + Seconds(usage.ru_stime) +
                          profrt::testing::ThreadCpuSeconds());
}
