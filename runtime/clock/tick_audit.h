// Tells whether the kernel's tick is a fair sample of one thread's CPU time.
//
// A CPU timer fires only on a tick. A job that wakes every 20 ms meets the tick at the same point
// of its work each time, or never. On a crowded machine a thread is given the processor on a tick,
// and if it sleeps, yields or reads its own CPU clock, it may always lose it before the next.
// Either shows in when the thread wakes, in when its samples come, or in the time that ticks have
// counted for it.
//
// Signal safety: every method may be called in a handler or a fresh child.
#ifndef PROFRT_RUNTIME_CLOCK_TICK_AUDIT_H_
#define PROFRT_RUNTIME_CLOCK_TICK_AUDIT_H_

#include <cstdint>

namespace profrt {

class TickAudit {
 public:
  // The thread came back from a wait at `now_ns` on the monotonic clock.
  void NoteWake(int64_t now_ns, int64_t tick_ns);

  // A tick met the thread at `now_ns`. This is for wakes that no hook sees, so it is worth a clock
  // only if mostly_sleeps().
  void NoteSample(int64_t now_ns, int64_t tick_ns);

  struct Clocks {
    int64_t now_ns;
    int64_t exact_ns;   // The thread's CPU time.
    int64_t ticked_ns;  // The same as the kernel has counted it, in whole ticks.
    int64_t sleeps;     // Voluntary context switches.
  };
  void NoteClocks(const Clocks& clocks, int64_t tick_ns);

  // Call just after that, if no tick has met the thread for too long.
  void NoteLongGap(int64_t tick_ns);

  // As of the last NoteClocks(). It lapses when there has long been no sign.
  bool is_unfair() const { return is_unfair_; }
  // Whether the next NoteClocks() will change that.
  bool has_news() const { return has_sign_ && !is_unfair_; }
  // Whether it has lately worked in short bursts, with time to spare between them.
  bool mostly_sleeps() const { return mostly_sleeps_; }
  // Whether it has lately slept so often that it matters how the ticks after a sleep are weighed.
  bool works_in_bursts() const { return last_exact_ns_ < bursts_until_ns_; }

 private:
  int64_t last_now_ns_ = 0;
  int64_t last_exact_ns_ = 0;
  int64_t first_exact_ns_ = 0;
  int64_t first_ticked_ns_ = 0;
  int64_t unfair_until_ns_ = 0;
  int64_t bursts_until_ns_ = 0;
  uint32_t last_sleeps_ = 0;

  // In ticks. The guess is that bursts of samples begin at `anchor_` and multiples of `period_`.
  uint32_t last_sample_ = 0;
  uint32_t last_burst_ = 0;
  uint32_t anchor_ = 0;
  uint32_t period_ = 0;
  int32_t evidence_ = 0;  // For that guess.

  uint16_t wake_phases_ = 0;  // A bit for each sixteenth of a tick.
  uint8_t wakes_ = 0;
  bool has_sign_ = false;
  bool is_unfair_ = false;
  bool mostly_sleeps_ = false;
};

}  // namespace profrt

#endif  // PROFRT_RUNTIME_CLOCK_TICK_AUDIT_H_
