// Where a signal that may be ours arrives, and is given to the source that sent it.
//
// Signal safety: for the handler.
#ifndef PROFRT_RUNTIME_LIFECYCLE_SAMPLING_SIGNAL_H_
#define PROFRT_RUNTIME_LIFECYCLE_SAMPLING_SIGNAL_H_

#include <ucontext.h>

#include <csignal>

namespace profrt {

// Returns whether it was ours.
bool TakeSignal(int signo, const siginfo_t& info, ucontext_t& context);

}  // namespace profrt

#endif  // PROFRT_RUNTIME_LIFECYCLE_SAMPLING_SIGNAL_H_
