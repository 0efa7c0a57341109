// glibc's part of runtime/libc/signals.h.
#ifndef PROFRT_RUNTIME_LIBC_GLIBC_SIGNALS_H_
#define PROFRT_RUNTIME_LIBC_GLIBC_SIGNALS_H_

#include <csignal>

namespace profrt::libc {

// The signal that libc keeps for thread cancellation, and leaves out of the sets that it fills.
inline constexpr int kReservedSignal = 32;
// Whether sigprocmask also takes it out of a set that was filled by other means.
inline constexpr bool kStripsReservedFromMasks = true;
// Whether libc's handler for it may send it again, and so needs it blocked meanwhile.
inline constexpr bool kCancelHandlerResends = false;
// SIGRTMIN, the first after all that it keeps.
inline constexpr int kFirstRealTimeSignal = 34;
// What sysv_signal() adds to an action, to no effect.
inline constexpr int kInterruptingFlag = SA_INTERRUPT;

inline pid_t& TargetThreadOf(sigevent& event) { return event._sigev_un._tid; }

}  // namespace profrt::libc

#endif  // PROFRT_RUNTIME_LIBC_GLIBC_SIGNALS_H_
