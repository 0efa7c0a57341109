// What libc keeps to itself about signals.
//
// Signal safety: everything here may be called in a handler or a fresh child.
#ifndef PROFRT_RUNTIME_LIBC_SIGNALS_H_
#define PROFRT_RUNTIME_LIBC_SIGNALS_H_

#include <sys/types.h>

#include <csignal>
#include <cstdint>
#include <cstring>

namespace profrt::libc {

// The signal that libc keeps for thread cancellation, and strips from every set.
inline constexpr int kReservedSignal = 32;

// The part of a set that the kernel sees.
inline uint64_t MaskOf(const sigset_t& set) {
  uint64_t mask = 0;
  std::memcpy(&mask, &set, sizeof mask);
  return mask;
}
inline void SetMask(sigset_t& set, uint64_t mask) { std::memcpy(&set, &mask, sizeof mask); }

// Has a timer signal that thread alone.
void AimAtThread(sigevent& event, pid_t tid);

}  // namespace profrt::libc

#endif  // PROFRT_RUNTIME_LIBC_SIGNALS_H_
