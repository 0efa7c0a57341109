// What libc keeps to itself about signals.
//
// Signal safety: everything here may be called in a handler or a fresh child.
#ifndef PROFRT_RUNTIME_LIBC_SIGNALS_H_
#define PROFRT_RUNTIME_LIBC_SIGNALS_H_

#include <sys/types.h>

#include <csignal>
#include <cstdint>
#include <cstring>

#ifdef __GLIBC__
#include "runtime/libc/glibc/signals.h"
#else
#include "runtime/libc/musl/signals.h"
#endif

namespace profrt::libc {

// The part of a set that the kernel sees.
inline uint64_t MaskOf(const sigset_t& set) {
  uint64_t mask = 0;
  std::memcpy(&mask, &set, sizeof mask);
  return mask;
}
inline void SetMask(sigset_t& set, uint64_t mask) { std::memcpy(&set, &mask, sizeof mask); }

// Has a timer signal that thread alone.
inline void AimAtThread(sigevent& event, pid_t tid) {
  event.sigev_notify = SIGEV_THREAD_ID;
  TargetThreadOf(event) = tid;
}

}  // namespace profrt::libc

#endif  // PROFRT_RUNTIME_LIBC_SIGNALS_H_
