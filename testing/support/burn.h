// For the programs that tests profile: known amounts of CPU time in named functions.
#ifndef PROFRT_TESTING_SUPPORT_BURN_H_
#define PROFRT_TESTING_SUPPORT_BURN_H_

#include <cstdint>
#include <ctime>

namespace profrt::testing {

inline double ClockSeconds(clockid_t clock) {
  timespec now = {};
  clock_gettime(clock, &now);
  return static_cast<double>(now.tv_sec) + static_cast<double>(now.tv_nsec) / 1e9;
}

inline double ThreadCpuSeconds() { return ClockSeconds(CLOCK_THREAD_CPUTIME_ID); }

}  // namespace profrt::testing

// Defines `double name(double seconds)`, which uses at least that much CPU and returns how much.
// The line number ends up in its code, so that no two are merged.
#define PROFRT_DEFINE_BURNER(name)                            \
  extern "C" [[gnu::noinline]] double name(double seconds) {  \
    const double start = profrt::testing::ThreadCpuSeconds(); \
    double used = 0;                                          \
    for (uint64_t state = 1; used < seconds;) {               \
      for (int i = 0; i < 50000; ++i) {                       \
        state = state * 6364136223846793005 + __LINE__;       \
        asm volatile("" : "+r"(state));                       \
      }                                                       \
      used = profrt::testing::ThreadCpuSeconds() - start;     \
    }                                                         \
    return used;                                              \
  }

#endif  // PROFRT_TESTING_SUPPORT_BURN_H_
