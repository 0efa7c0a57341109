// Wall mode. Each thread has a timer of its own on the monotonic clock, so one that cannot take a
// signal, as in a wait for a disk, holds up no other. Its own signal waits for it, and then stands
// for all the time since the last.
//
// The timer's interval is drawn anew every few samples, so that no work can keep in step with it.
// A thread that stays in one wait is not woken at each interval: the timer skips ahead, and the
// samples that it skipped are counted where the thread was. For a wait in a hooked call that is
// exact, as the hook reports its end. Any other is ended by the first tick that finds the thread
// running, which is less exact, so it is skipped only among many threads or for a timeout's sake.
//
// Signal safety: everything here may be called in a handler or a fresh child.
#ifndef PROFRT_RUNTIME_PROFILER_WALL_H_
#define PROFRT_RUNTIME_PROFILER_WALL_H_

#include <ucontext.h>

#include <cstdint>

#include "runtime/profiler/process.h"

namespace profrt {

// Starts or stops counting a thread's time, and arms its timer. For any thread.
void JoinWallClock(Thread& thread);

// For the timers' handler. The first is for every signal, also one that is not sampled.
void HideWallSignal(const Thread& thread, ucontext_t& context);
void TakeWallSample(const Session& session, Thread& thread, const ucontext_t& context);

// Counts the time of a wait that has had no sample lately, as sampling ends. For any thread.
void CountOpenWait(Thread& thread);

// Around a hooked call that may wait. One that a signal would spoil beyond repair, such as a
// lingering close, has the timer held, and is sampled when it returns.
enum class WallTimer { kRuns, kHeld };
// Returns the call that the thread was in already, if any, for LeaveWallCall().
HookedCall EnterWallCall(Thread& thread, HookedCall call, WallTimer timer);
void LeaveWallCall(Thread& thread, HookedCall outer);

}  // namespace profrt

#endif  // PROFRT_RUNTIME_PROFILER_WALL_H_
