// musl's part of runtime/libc/signals.h.
//
// It keeps three signals for itself, and no function of its own will name them:
//
//   32  wakes the thread of a SIGEV_THREAD timer. That thread keeps it blocked, hands the mask on
//       to those that it makes, and would take any timer's signal for a call of its callback.
//   33  cancels. It has no handler until the first pthread_cancel, and every new thread unblocks
//   it. 34  stops all threads for setuid. It is set to be ignored after each such call.
//
// So we sample on 33, which is what 32 is to glibc.
#ifndef PROFRT_RUNTIME_LIBC_MUSL_SIGNALS_H_
#define PROFRT_RUNTIME_LIBC_MUSL_SIGNALS_H_

#include <csignal>

namespace profrt::libc {

// glibc/signals.h says what these mean.

inline constexpr int kReservedSignal = 33;
inline constexpr bool kStripsReservedFromMasks = false;
inline constexpr bool kCancelHandlerResends = true;
inline constexpr int kFirstRealTimeSignal = 35;
inline constexpr int kInterruptingFlag = 0;

inline pid_t& TargetThreadOf(sigevent& event) { return event.sigev_notify_thread_id; }

}  // namespace profrt::libc

#endif  // PROFRT_RUNTIME_LIBC_MUSL_SIGNALS_H_
