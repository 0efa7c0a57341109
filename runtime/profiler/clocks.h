// Keeps each thread's clock in step with the session, and turns its signals into samples.
//
// Signal safety: everything here may be called in a handler or a fresh child.
#ifndef PROFRT_RUNTIME_PROFILER_CLOCKS_H_
#define PROFRT_RUNTIME_PROFILER_CLOCKS_H_

#include <ucontext.h>

#include <csignal>

#include "runtime/profiler/process.h"

namespace profrt {

// Arms, moves or disarms a thread's clock, as the session now wants. For any thread.
void FollowSession(Thread& thread);
void FollowSessionInAllThreads();

// For a thread that has left the registry.
void RetireClocks(Thread& thread);

// The signals::Client's part.
bool TakeSignal(int signo, const siginfo_t& info, const ucontext_t& context);

}  // namespace profrt

#endif  // PROFRT_RUNTIME_PROFILER_CLOCKS_H_
