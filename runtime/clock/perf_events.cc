#include "runtime/clock/perf_events.h"

#include <fcntl.h>

#include <cerrno>

namespace profrt {

File OpenSoftwareEvent(perf_event_attr event, int group) {
  event.size = PERF_ATTR_SIZE_VER0;
  event.type = PERF_TYPE_SOFTWARE;
  event.exclude_kernel = 1;
  event.exclude_hv = 1;
  if (!IsAllowed(SYS_close, 0) || !IsAllowed(SYS_munmap, 0, PageSize())) return File(-EPERM);
  const auto open = [&] {
    return Syscall(SYS_perf_event_open, &event, 0, -1, group, PERF_FLAG_FD_CLOEXEC);
  };
  // Another thread's fork may catch the descriptor, and the event would then kill our next image.
  event.remove_on_exec = 1;
  if (const int64_t result = open(); result != -EINVAL) return File(result);
  event.remove_on_exec = 0;  // Before Linux 5.13.
  return File(open());
}

int SignalAtSamples(const File& event, pid_t tid, int signo) {
  const f_owner_ex owner = {F_OWNER_TID, tid};
  int64_t result = Syscall(SYS_fcntl, event.fd(), F_SETOWN_EX, &owner);
  if (result >= 0) result = Syscall(SYS_fcntl, event.fd(), F_SETSIG, signo);
  if (result >= 0) result = Syscall(SYS_fcntl, event.fd(), F_SETFL, O_ASYNC);
  return ErrorOf(result);
}

}  // namespace profrt
