// Translates between the action that the host has set for a signal and the one that the kernel has.
// It keeps no state and makes no system call.
//
// Signal safety: everything here may be called in a handler or a fresh child.
#ifndef PROFRT_RUNTIME_SIGNALS_ACTION_MAPPING_H_
#define PROFRT_RUNTIME_SIGNALS_ACTION_MAPPING_H_

#include <csignal>
#include <cstddef>
#include <cstdint>

#include "runtime/arch/signal_frame.h"
#include "runtime/libc/signals.h"

namespace profrt::signals {

inline constexpr int kReserved = libc::kReservedSignal;
inline constexpr int kLastSignal = 64;
inline constexpr uintptr_t kDefault = 0;
inline constexpr uintptr_t kIgnore = 1;

constexpr uint64_t Bit(int signo) { return uint64_t{1} << (signo - 1); }
inline constexpr uint64_t kFaults = Bit(SIGSEGV) | Bit(SIGBUS);

constexpr bool IsFault(int signo) { return (Bit(signo) & kFaults) != 0; }
constexpr bool IsHandler(const Action& action) { return action.handler > kIgnore; }

struct SignalUse {
  int signo;
  bool is_owned;  // We need to see it first, whatever the host's action is.
};

// The real action that stands for the host's. `entry` tells ProfrtRouteSignal where the host's is
// remembered.
Action ForKernel(SignalUse use, const Action& host, size_t entry);

// What the host is to read back, given the real action that ForKernel() made from `remembered`.
// The kernel may have changed that since, as siginterrupt() does.
Action ForHost(SignalUse use, const Action& real, const Action& remembered);

}  // namespace profrt::signals

#endif  // PROFRT_RUNTIME_SIGNALS_ACTION_MAPPING_H_
