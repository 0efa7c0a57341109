#include "runtime/libc/signals.h"

#include "runtime/base/placement.h"

namespace profrt::libc {

PROFRT_FORK_PATH void AimAtThread(sigevent& event, pid_t tid) {
  event.sigev_notify = SIGEV_THREAD_ID;
  event._sigev_un._tid = tid;
}

}  // namespace profrt::libc
