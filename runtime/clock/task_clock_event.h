// Samples a thread between the kernel's ticks, with a perf event beside its CPU timer.
//
// The event fires in user code only. The CPU timer goes on firing at each tick, and takes the time
// that the event has left uncounted.
//
// Signal safety: every method may be called in a handler. Only Close() is for other threads.
// Fork: the event is not inherited. Call Reset().
#ifndef PROFRT_RUNTIME_CLOCK_TASK_CLOCK_EVENT_H_
#define PROFRT_RUNTIME_CLOCK_TASK_CLOCK_EVENT_H_

#include <sys/types.h>

#include <csignal>
#include <cstdint>

#include "runtime/clock/perf_events.h"

namespace profrt {

class TaskClockEvent {
 public:
  // 0 if this process may open such an event, else the errno value.
  static int Check(int64_t period_ns);

  void Reset();

  // Counting resumes `prepaid_ns` of CPU time from now. Returns 0 or an errno value.
  [[nodiscard]] int Open(pid_t tid, int signo, int64_t period_ns, int64_t prepaid_ns);
  void Close() { page_.Close(); }
  // Closes, for the rest of the thread's life.
  void GiveUp();

  bool is_open() const { return page_.address() != 0; }
  bool was_opened() const { return signo_ != 0; }
  bool has_given_up() const { return has_given_up_; }
  bool Sends(int signo) const { return signo == signo_; }
  bool Sent(int signo, const siginfo_t& info) const {
    return signo == signo_ && info.si_code == POLL_IN && info.si_fd == fd_;
  }

  // The time that a sample stands for, which may be 0.
  int64_t TakeOnEvent();
  int64_t TakeOnTick(int64_t tick_ns, bool is_leaving_kernel);

  // The time that no sample has taken; `guess_ns` if a sandbox forbids reading the clock.
  int64_t Owed(int64_t guess_ns) const;

 private:
  EventMapping<1> page_;
  int64_t counted_until_ns_ = 0;
  int64_t period_ns_ = 0;
  int fd_ = -1;
  int signo_ = 0;
  bool has_given_up_ = false;
};

}  // namespace profrt

#endif  // PROFRT_RUNTIME_CLOCK_TASK_CLOCK_EVENT_H_
