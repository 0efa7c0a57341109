// A POSIX timer that signals one thread. Any thread may change it, with no lock.
//
// Signal safety: everything here may be called in a handler or a fresh child.
// Fork: timer ids restart in a child, where the inherited id may name one of the host's timers.
// Call Reset() there, never Retire().
#ifndef PROFRT_RUNTIME_CLOCK_THREAD_TIMER_H_
#define PROFRT_RUNTIME_CLOCK_THREAD_TIMER_H_

#include <sys/types.h>

#include <atomic>
#include <cstddef>
#include <cstdint>

namespace profrt {

struct TimerSetting {
  enum Clock {
    kThreadCpu,
    kThreadTicks,  // The thread's CPU time as ticks count it: a whole one for each that meets it.
    kElapsed,      // Such a timer waits for Rearm().
  };

  int signo = 0;  // 0 for no timer.
  Clock clock = kThreadCpu;
  int64_t period_ns = 0;
  int64_t tick_ns = 0;  // How often the kernel looks at CPU clocks.
  uint64_t cookie = 0;  // Arrives as si_value.
  size_t threads = 0;   // Of this process, for signal_quota.h.
};

class ThreadTimer {
 public:
  void Reset(pid_t tid);

  // Makes the timer match `wanted()`, which is asked again after each change, so that of two racing
  // callers the later wish wins. Settings are told apart by their signal alone.
  // Returns 0, or the errno of a call that was refused; that setting is not tried again.
  template <typename Wanted>
  [[nodiscard]] [[gnu::always_inline]] int Match(const Wanted& wanted) {
    for (int error = 0;;) {
      const State old = state_;
      const TimerSetting setting = wanted();
      if (old.tid == 0) return 0;
      if (old.signo == setting.signo) return error;
      Replace(old, setting, error);
    }
  }

  bool exists() const { return state_.load().has_timer != 0; }

  // For kElapsed: has it fire at `first_ns` on the clock, or never if that is 0, and then at each
  // interval. False if there is no timer, or that was refused.
  bool Rearm(int64_t first_ns, int64_t interval_ns);

  // For a CPU clock: gives it the period of `setting`, after `delay_ns`. False as for Rearm().
  bool Restart(const TimerSetting& setting, int64_t delay_ns = 0);

  // Moves it between kThreadCpu and kThreadTicks. If that is refused, it stays as it is.
  void ChangeClock(const TimerSetting& setting);
  bool counts_ticks() const { return state_.load().counts_ticks != 0; }

  // Deletes the timer until the setting changes. False if there was none.
  bool Surrender();

  // Deletes the timer. Match() does nothing until the next Reset().
  void Retire();

 private:
  struct State {
    int32_t id;
    uint32_t tid : 23;  // Makes a stale change fail once the owner is another thread.
    uint32_t signo : 7;
    uint32_t has_timer : 1;
    uint32_t counts_ticks : 1;
  };
  static void Delete(State state);
  // Does nothing if another caller has changed the state since it was `old`.
  void Replace(State old, const TimerSetting& setting, int& error);
  // The same with a timer that has been made, or a negated errno value.
  void Install(State old, const TimerSetting& setting, int32_t id, int& error);

  std::atomic<State> state_ = State{};
  static_assert(std::atomic<State>::is_always_lock_free);
};

// The interval of the kernel's tick. Not for a handler.
int64_t KernelTickNs();

}  // namespace profrt

#endif  // PROFRT_RUNTIME_CLOCK_THREAD_TIMER_H_
