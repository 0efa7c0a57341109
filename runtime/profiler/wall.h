// Wall mode. Each thread has a timer of its own on the monotonic clock, so one that cannot take a
// signal, as in a wait for a disk, holds up no other. Its own signal waits for it, and then stands
// for all the time since the last.
//
// The timer's interval is drawn anew every few samples, so that no work can keep in step with it.
// A thread that stays in one wait is not woken at each interval: the timer skips ahead, and the
// samples that it skipped are counted where the thread was. For a wait in a hooked call that is
// exact, as the hook reports its end. For any other it is a guess, made only among many threads.
//
// Signal safety: everything here may be called in a handler or a fresh child.
#ifndef PROFRT_RUNTIME_PROFILER_WALL_H_
#define PROFRT_RUNTIME_PROFILER_WALL_H_

#include <ucontext.h>

#include <cstdint>

#include "runtime/profiler/process.h"

namespace profrt {

// Starts or stops counting a thread's time. For any thread.
void JoinWallClock(Thread& thread);
// Its timer first fires when the monotonic clock, modulo the period, is this.
int64_t WallPhaseNs(const Session& session, const Thread& thread);

// For the timer's handler.
void TakeWallSample(const Session& session, Thread& thread, ucontext_t& context);

// Counts the samples that a waiting thread has skipped so far. For any thread.
void CountSkippedSamples(const Session& session, Thread& thread);

// Around a hooked call of libc's `function` that may wait. A call that a signal would spoil beyond
// repair, such as a lingering close, has the timer held, and is sampled when it returns.
enum class WallTimer { kRuns, kHeld };
// Returns the call that the thread was in already, if any, for LeaveWallCall().
const void* EnterWallCall(Thread& thread, const void* function, WallTimer timer);
void LeaveWallCall(Thread& thread, const void* outer);

}  // namespace profrt

#endif  // PROFRT_RUNTIME_PROFILER_WALL_H_
