// For tests that kill writers at a random instruction, and have Go's pprof read what they leave.
#ifndef PROFRT_TESTING_STORE_KILLING_H_
#define PROFRT_TESTING_STORE_KILLING_H_

#include <gtest/gtest.h>
#include <unistd.h>

#include <csignal>
#include <random>
#include <string>
#include <vector>

#include "testing/support/run.h"

namespace profrt::testing {

// pprof also checks that every id and string that is referred to exists.
inline int64_t TotalByPprof(const std::vector<std::string>& paths) {
  std::vector<std::string> argv = {
      "go", "tool", "pprof", "-top", "-unit=ns", "-symbolize=none", "-nodecount=1"};
  argv.insert(argv.end(), paths.begin(), paths.end());
  const Outcome outcome = Execute(argv, {{"HOME", ::testing::TempDir()}});
  const size_t at = outcome.out.find("% of ");
  // It goes on without a file that it cannot parse.
  EXPECT_EQ(outcome.err.find("pars"), outcome.err.npos) << outcome.err;
  EXPECT_NE(at, outcome.out.npos) << outcome.out << outcome.err;
  return at == outcome.out.npos ? -1 : std::stoll(outcome.out.substr(at + 5));
}

// Has a timer kill the calling process within a third of a millisecond.
inline void KillSelfSoon(unsigned seed) {
  std::mt19937 random(seed);
  sigevent event = {};
  event.sigev_signo = SIGKILL;
  timer_t timer = {};
  const itimerspec soon = {{}, {0, static_cast<int64_t>(20'000 + random() % 300'000)}};
  if (timer_create(CLOCK_MONOTONIC, &event, &timer) != 0) _exit(1);
  timer_settime(timer, 0, &soon, nullptr);
}

}  // namespace profrt::testing

#endif  // PROFRT_TESTING_STORE_KILLING_H_
