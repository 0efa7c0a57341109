// Wall mode. A timer signals one elected thread each period, and it wakes the others with tgkill.
// A blocked thread whose CPU clock has not moved is credited where it was, and left asleep.
//
// Signal safety: all but RefuseWakes(), which waits, may be called in a handler or a fresh child.
#ifndef PROFRT_RUNTIME_PROFILER_WALL_H_
#define PROFRT_RUNTIME_PROFILER_WALL_H_

#include <ucontext.h>

#include <csignal>

#include "runtime/profiler/process.h"

namespace profrt {

// For a thread that is new, or new to this process.
void ResetWallState(Thread& thread);

// Starts or stops counting a thread's time, and elects it if no other is. For any thread. Just
// after the sampling signal has changed, it waits briefly for a wake that is on its way.
void JoinWallClock(Thread& thread);

// For the elected thread's handler.
void WakeOthers(const Session& session, Thread& self);

bool IsWake(const Thread* thread, const siginfo_t& info);
void RecordWallSample(const Session& session, Thread& thread, const ucontext_t& context);
void FinishWake(Thread& thread);

// Returns once no wake is on its way to the calling thread, as one would outlive an exec or its
// record.
void RefuseWakes(Thread& thread);
void AcceptWakes(Thread& thread);

}  // namespace profrt

#endif  // PROFRT_RUNTIME_PROFILER_WALL_H_
