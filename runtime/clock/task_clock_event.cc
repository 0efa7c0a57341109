#include "runtime/clock/task_clock_event.h"

#include "runtime/base/placement.h"
#include "runtime/base/syscall.h"

namespace profrt {
namespace {

File OpenEvent(int64_t period_ns) {
  perf_event_attr event = {};
  event.config = PERF_COUNT_SW_TASK_CLOCK;
  event.sample_period = period_ns;
  return OpenSoftwareEvent(event);
}

}  // namespace

int TaskClockEvent::Check(int64_t period_ns) { return OpenEvent(period_ns).error(); }

PROFRT_FORK_PATH void TaskClockEvent::Reset() {
  page_.Forget();
  signo_ = 0;
  has_given_up_ = false;
}

int TaskClockEvent::Open(pid_t tid, int signo, int64_t period_ns, int64_t prepaid_ns) {
  const File event = OpenEvent(period_ns);
  if (event.error() != 0) return event.error();
  fd_ = event.fd();
  signo_ = signo;
  period_ns_ = period_ns;
  const int64_t now_ns = ReadClock(CLOCK_THREAD_CPUTIME_ID);
  counted_until_ns_ = now_ns + prepaid_ns;
  const int error = now_ns < 0 ? ErrorOf(now_ns) : SignalAtSamples(event, tid, signo);
  return error != 0 ? error : page_.Keep(event);
}

void TaskClockEvent::GiveUp() {
  has_given_up_ = true;
  Close();
}

int64_t TaskClockEvent::Owed(int64_t guess_ns) const {
  const int64_t now_ns = ReadClock(CLOCK_THREAD_CPUTIME_ID);
  return now_ns < 0 ? guess_ns : now_ns - counted_until_ns_;
}

int64_t TaskClockEvent::TakeOnEvent() {
  if (Owed(period_ns_) < period_ns_ / 2) return 0;
  counted_until_ns_ += period_ns_;
  return period_ns_;
}

int64_t TaskClockEvent::TakeOnTick(int64_t tick_ns, bool is_leaving_kernel) {
  const int64_t owed_ns = Owed(tick_ns);
  // Kernel time waits for a tick that lands in the kernel, but not for ever.
  if (owed_ns < (is_leaving_kernel ? period_ns_ : 4 * tick_ns)) return 0;
  const int64_t taken_ns = owed_ns - owed_ns % period_ns_;
  counted_until_ns_ += taken_ns;
  return taken_ns;
}

}  // namespace profrt
