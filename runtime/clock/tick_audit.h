// Tells whether the kernel's tick is a fair sample of one thread's CPU time.
//
// A CPU timer fires only on a tick. A job that wakes every 20 ms meets the tick at the same point
// of its work each time, or never. On a crowded machine a thread that sleeps or yields is given the
// processor on a tick, and may leave it before the next. Either shows in when the thread wakes, in
// the spacing of its samples, or in the time that ticks have counted for it.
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

  // A run of consecutive samples, for a thread whose wakes no hook sees. `sleeps` counts its
  // voluntary context switches.
  static constexpr uint32_t kRunLength = 8;  // After the first.
  void StartRun(int64_t now_ns, int64_t sleeps);
  void NoteSample(int64_t now_ns, int64_t tick_ns);
  void EndRun(int64_t sleeps);
  // If not, the rest of the run need not be noted.
  bool is_run_even() const { return run_spacing_ == 0 || run_spacing_ >= kMinSpacing; }

  // Takes the time, the thread's exact CPU time, and that which the kernel has counted in whole
  // ticks.
  void NoteClocks(int64_t now_ns, int64_t exact_ns, int64_t ticked_ns, int64_t tick_ns);

  // As of the last NoteClocks(). It lapses when there has long been no sign.
  bool is_unfair() const { return is_unfair_; }
  // Whether it has lately run for so much of the time that its samples cannot be far apart.
  bool is_busy() const { return is_busy_; }
  // Whether the next NoteClocks() will change that.
  bool has_news() const { return has_rhythm_ && !is_unfair_; }

 private:
  // By chance, a whole run has it once in 6,000.
  static constexpr int64_t kMinSpacing = 3;

  int64_t last_now_ns_ = 0;
  int64_t last_exact_ns_ = 0;
  int64_t first_exact_ns_ = 0;
  int64_t first_ticked_ns_ = 0;
  int64_t unfair_until_ns_ = 0;
  int64_t run_start_ns_ = 0;
  int64_t run_first_sleeps_ = 0;
  int64_t run_spacing_ = 0;   // In ticks: what divides all times since the start.
  uint16_t wake_phases_ = 0;  // A bit for each sixteenth of a tick.
  uint8_t wakes_ = 0;
  bool has_rhythm_ = false;
  bool is_unfair_ = false;
  bool is_busy_ = false;
};

}  // namespace profrt

#endif  // PROFRT_RUNTIME_CLOCK_TICK_AUDIT_H_
