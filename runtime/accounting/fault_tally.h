// Shares a thread's count of page faults out among its ticks, for a thread that has no perf event.
// It reads no clock and no count: they are passed in.
//
// Take a worker that dirties pages for 1 ms and then computes for 10. The tick after those faults
// mostly finds it computing, so to give each tick the count's growth would blame the wrong code.
// Instead the growth waits for a tick that falls in a fault. What a burst adds after its last such
// tick goes back to that one, and not to the next burst.
//
// Signal safety: everything here may be called in a handler or a fresh child.
#ifndef PROFRT_RUNTIME_ACCOUNTING_FAULT_TALLY_H_
#define PROFRT_RUNTIME_ACCOUNTING_FAULT_TALLY_H_

#include <algorithm>
#include <cstdint>
#include <utility>

namespace profrt {

class FaultTally {
 public:
  // Where a tick found the thread.
  enum class Found { kUserCode, kSystemCall, kFault, kFaultOrString };

  struct Shares {
    int64_t here = 0;
    int64_t last = 0;  // For the stack that last got some.
  };

  void Start(int64_t count) { *this = {}, seen_ = count; }
  // Leaves out the faults since the last call, which were the profiler's own.
  void Skip(int64_t count) { seen_ = std::max(seen_, count); }

  // Since the last call of any other method.
  int64_t Growth(int64_t count) const { return std::max<int64_t>(count - seen_, 0); }

  // `ticks` have passed since the last call, as several do in a long system call.
  Shares AtTick(int64_t count, Found found, int64_t ticks, int64_t tick_ns) {
    // At this pace faults take a good part of the time.
    constexpr int64_t kDenseGapNs = 8'000;
    constexpr int64_t kEndOfBurst = 8;  // Times slower than at its peak.
    const int64_t growth = Growth(count);
    Skip(count);
    const bool is_dense = growth * kDenseGapNs >= ticks * tick_ns;
    const bool is_in_call = found == Found::kSystemCall;
    const bool was_in_call = std::exchange(was_in_call_, is_in_call);
    // The kernel faults on the thread's behalf, as in a read into a new buffer.
    if (is_in_call && is_dense && (was_in_call || ticks > 1)) {
      return {.here = growth, .last = std::exchange(peak_, 0) != 0 ? std::exchange(owed_, 0) : 0};
    }
    owed_ += growth;
    if (found == Found::kFault || (found == Found::kFaultOrString && is_dense)) {
      peak_ = std::max<int64_t>(growth, 1);
      return {.here = std::exchange(owed_, 0)};
    }
    if (peak_ == 0) return {};
    peak_ = growth * kEndOfBurst >= peak_ ? std::max(peak_, growth) : 0;
    return {.last = peak_ == 0 ? std::exchange(owed_, 0) : 0};
  }

  // All that no tick has taken.
  int64_t TakeRest(int64_t count) {
    const int64_t rest = owed_ + Growth(count);
    Start(std::max(seen_, count));
    return rest;
  }

 private:
  int64_t seen_ = 0;
  int64_t owed_ = 0;
  int64_t peak_ = 0;  // The most in one tick of the present burst; 0 outside one.
  bool was_in_call_ = false;
};

}  // namespace profrt

#endif  // PROFRT_RUNTIME_ACCOUNTING_FAULT_TALLY_H_
