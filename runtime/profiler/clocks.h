// Keeps each thread's clock in step with the session, and turns its signals into samples.
//
// Signal safety: everything here may be called in a handler or a fresh child.
#ifndef PROFRT_RUNTIME_PROFILER_CLOCKS_H_
#define PROFRT_RUNTIME_PROFILER_CLOCKS_H_

#include <ucontext.h>

#include <csignal>

#include "runtime/profiler/process.h"

namespace profrt {

// For a thread that is new, or new to this process.
void ResetClocks(Thread& thread);

// Arms, moves or disarms a thread's clock, as the session now wants. For any thread.
void FollowSession(Thread& thread);
void FollowSessionInAllThreads();
// For those that started while the session was out of reach. It leaves perf events open.
void FollowSessionInNewThreads();

// In wall mode, has the thread also signalled on each tick that finds it running. Returns whether
// it will be.
bool SetRunTimer(Thread& thread, bool is_wanted);

// For a thread that has left the registry.
void RetireClocks(Thread& thread);

// For a host that has changed RLIMIT_SIGPENDING.
void FollowSignalQuota();

// For a host that has found RLIMIT_SIGPENDING used up: leaves one thread unsampled, which frees one
// signal. False if no timer is left.
bool SurrenderOneTimer();

// The signals::Client's part.
bool TakeSignal(int signo, const siginfo_t& info, ucontext_t& context);

}  // namespace profrt

#endif  // PROFRT_RUNTIME_PROFILER_CLOCKS_H_
