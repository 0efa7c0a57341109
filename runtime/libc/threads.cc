#include "runtime/libc/threads.h"

namespace profrt::libc {

// libc builds a thread's clock from its id.
pid_t CachedTid() {
  clockid_t clock = 0;
  pthread_getcpuclockid(pthread_self(), &clock);
  return ~(clock >> 3);
}

}  // namespace profrt::libc
