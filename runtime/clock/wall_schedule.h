// When one thread's samples are due in wall mode, and how long its timer may leave it alone. It
// reads no clock: times are passed in, from the monotonic one.
//
// Signal safety: every method may be called in a handler or a fresh child. Only TakeDue() may race
// with the others.
#ifndef PROFRT_RUNTIME_CLOCK_WALL_SCHEDULE_H_
#define PROFRT_RUNTIME_CLOCK_WALL_SCHEDULE_H_

#include <atomic>
#include <cstdint>

namespace profrt {

class WallSchedule {
 public:
  // A random phase gives a thread that is briefer than a period its fair chance.
  void Start(int64_t now_ns, int64_t period_ns, uint64_t random);
  void Stop() {
    counted_until_ns_.store(0, std::memory_order_relaxed);
    plan_.skipped = 0;
  }
  bool is_started() const { return counted_until_ns_ != 0; }

  // ---- Counting ----

  // Without taking them.
  int64_t SamplesDue(int64_t now_ns) const;

  struct Due {
    int64_t samples;
    int64_t late_ns;  // Since the first that was not skipped.
  };
  // Each sample is given to one caller only: an exiting thread may be taking them too.
  Due TakeDue(int64_t now_ns);

  // For a skip in which the thread turns out to have used `used_ns` of CPU time: takes that out of
  // the skipped samples. Returns whether it has done any work.
  bool SetAsideWork(int64_t used_ns, Due& due);
  // What was set aside, for a sample that finds the thread running.
  int64_t TakeWorkSetAside();

  // ---- The timer ----

  struct Plan {
    bool operator==(const Plan&) const = default;

    int64_t interval_ns;
    int64_t skipped;  // How many intervals pass before it fires again.
  };
  Plan plan() const { return plan_; }
  void Adopt(Plan plan) { plan_ = plan; }
  int64_t FirstExpiry(Plan plan) const {
    return counted_until_ns_ + (1 + plan.skipped) * plan.interval_ns;
  }

  // The plan after a sample, which leaves the thread alone for `quiet_ns`.
  Plan NextPlan(int64_t now_ns, int64_t period_ns, int64_t quiet_ns, uint64_t random);

  // A wait that a sample has found.
  struct Wait {
    bool is_hooked;      // So that its end will be reported.
    bool is_same_call;   // As at the last sample. Only a hook can tell.
    int64_t still_ns;    // For how long the thread has been found at this place.
    int64_t timeout_ns;  // One that each signal starts anew; 0 for none, negative if unknown.
  };
  int64_t QuietNs(const Wait& wait, int64_t threads, int64_t tick_ns) const;

 private:
  std::atomic<int64_t> counted_until_ns_ = 0;  // A time at which the timer fires.
  Plan plan_ = {};
  int64_t work_ns_ = 0;            // Within skips, and less than a sample so far.
  int64_t work_set_aside_ns_ = 0;  // In whole samples.
  uint32_t plans_ = 0;
};

}  // namespace profrt

#endif  // PROFRT_RUNTIME_CLOCK_WALL_SCHEDULE_H_
