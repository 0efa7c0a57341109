// System calls that our signal interrupts, seen from its handler. This reaches calls that no hook
// does, such as those that stdio makes.
//
// Signal safety: everything here may be called in a handler, under the guard.
#ifndef PROFRT_RUNTIME_SIGNALS_INTERRUPTED_CALL_H_
#define PROFRT_RUNTIME_SIGNALS_INTERRUPTED_CALL_H_

#include <ucontext.h>

#include <cstdint>

namespace profrt::signals {

// Has a call that is about to be restarted fail with EINTR, if a signal could make it fail so.
void FailIfInterruptible(ucontext_t& context);

// Has a read or a write that failed with EINTR, only because its socket has a timeout, made again.
void RestartSocketCall(ucontext_t& context);

// For a call that is about to be restarted: a timeout that then starts anew, so that the call never
// ends while signals keep coming. 0 if there is none.
inline constexpr int64_t kUnknownTimeout = -1;
int64_t RestartingTimeoutNs(const ucontext_t& context);

}  // namespace profrt::signals

#endif  // PROFRT_RUNTIME_SIGNALS_INTERRUPTED_CALL_H_
