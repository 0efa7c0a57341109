// The file in which libhandler_timer.so records each run of a profiler's signal handler.

#ifndef PROFRT_BENCHMARKS_HANDLER_TIMES_H_
#define PROFRT_BENCHMARKS_HANDLER_TIMES_H_

#include <atomic>
#include <cstddef>
#include <cstdint>

namespace profrt::benchmarks {

// Names the file, which the driver makes and every process of the timed tree maps.
inline constexpr char kTimesFileVariable[] = "HANDLER_TIMER_FILE";
// Names the library whose handlers are timed, exactly as LD_PRELOAD does.
inline constexpr char kTimedLibraryVariable[] = "HANDLER_TIMER_LIBRARY";

struct HandlerRun {
  uint64_t nanoseconds : 63;
  uint64_t first_in_child : 1;
};

struct HandlerTimes {
  static constexpr size_t kCapacity = 1 << 20;  // Later runs replace the earliest.

  std::atomic<uint64_t> count;
  HandlerRun runs[kCapacity];
};

// Forgets the runs so far. Weak, since a workload may run without the timer.
extern "C" [[gnu::weak]] void ResetHandlerTimes();

}  // namespace profrt::benchmarks

#endif  // PROFRT_BENCHMARKS_HANDLER_TIMES_H_
