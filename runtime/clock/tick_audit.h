// Tells whether the kernel's tick is a fair sample of one thread's CPU time.
//
// A CPU timer fires only on a tick. A job that wakes every 20 ms meets the tick at the same point
// of its work each time, or never. On a crowded machine a thread that sleeps or yields is given the
// processor on a tick, and may leave it before the next. Either shows in when the thread wakes, or
// in the time that ticks have counted for it.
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

  // Takes the thread's exact CPU time, and that which the kernel has counted in whole ticks.
  void NoteClocks(int64_t exact_ns, int64_t ticked_ns, int64_t tick_ns);

  // As of the last NoteClocks(). It lapses when there has long been no sign.
  bool is_unfair() const { return is_unfair_; }
  // Whether the next NoteClocks() will change that.
  bool has_news() const { return have_wakes_clustered_ && !is_unfair_; }

 private:
  int64_t first_exact_ns_ = 0;
  int64_t first_ticked_ns_ = 0;
  int64_t unfair_until_ns_ = 0;
  uint16_t wake_phases_ = 0;  // A bit for each sixteenth of a tick.
  uint8_t wakes_ = 0;
  bool have_wakes_clustered_ = false;
  bool is_unfair_ = false;
};

}  // namespace profrt

#endif  // PROFRT_RUNTIME_CLOCK_TICK_AUDIT_H_
