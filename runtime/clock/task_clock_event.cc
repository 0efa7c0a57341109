#include "runtime/clock/task_clock_event.h"

#include <fcntl.h>
#include <linux/perf_event.h>
#include <sys/mman.h>

#include <cerrno>

#include "runtime/base/files.h"
#include "runtime/base/placement.h"
#include "runtime/base/syscall.h"

namespace profrt {
namespace {

File OpenEvent(int64_t period_ns) {
  perf_event_attr event = {};
  event.size = PERF_ATTR_SIZE_VER0;
  event.type = PERF_TYPE_SOFTWARE;
  event.config = PERF_COUNT_SW_TASK_CLOCK;
  event.sample_period = period_ns;
  event.exclude_kernel = 1;
  event.exclude_hv = 1;
  if (!IsAllowed(SYS_close, 0) || !IsAllowed(SYS_munmap, 0, PageSize())) return File(-EPERM);
  const auto open = [&] {
    return Syscall(SYS_perf_event_open, &event, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);
  };
  // Another thread's fork may catch the descriptor, and the event would then kill our next image.
  event.remove_on_exec = 1;
  if (const int64_t result = open(); result != -EINVAL) return File(result);
  event.remove_on_exec = 0;  // Before Linux 5.13.
  return File(open());
}

}  // namespace

int TaskClockEvent::Check(int64_t period_ns) { return OpenEvent(period_ns).error(); }

PROFRT_FORK_PATH void TaskClockEvent::Reset() {
  page_.store(0, std::memory_order_relaxed);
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
  const f_owner_ex owner = {F_OWNER_TID, tid};
  int64_t result = now_ns;
  if (result >= 0) result = Syscall(SYS_fcntl, fd_, F_SETOWN_EX, &owner);
  if (result >= 0) result = Syscall(SYS_fcntl, fd_, F_SETSIG, signo);
  if (result >= 0) result = Syscall(SYS_fcntl, fd_, F_SETFL, O_ASYNC);
  if (result >= 0) result = Syscall(SYS_mmap, nullptr, PageSize(), PROT_READ, MAP_SHARED, fd_, 0);
  if (result >= 0) page_ = result;
  return ErrorOf(result);
}

void TaskClockEvent::Close() {
  if (page_ == 0) return;
  if (const uintptr_t page = page_.exchange(0); page != 0) Syscall(SYS_munmap, page, PageSize());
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
