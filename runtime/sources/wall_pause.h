// How the threads of a paused process find the resume in wall mode, where even an idle one must be
// sampled again within a quarter of a second.
//
// To wake a pool of a thousand idle threads that often would cost more than sampling them does. So
// one thread is the lookout, and any other that is found waiting is parked: its timer fires only
// every few seconds. Whoever finds the run resumed wakes them all. A lookout that ends or stops its
// timer wakes them too, and the first to look takes its place. One that can take no signal, as in a
// wait for a disk, holds the others up until the timer of any of them fires.
//
// Signal safety: everything here may be called in a handler or a fresh child.
#ifndef PROFRT_RUNTIME_SOURCES_WALL_PAUSE_H_
#define PROFRT_RUNTIME_SOURCES_WALL_PAUSE_H_

#include <cstdint>

#include "runtime/session/session.h"
#include "runtime/threads/thread.h"

namespace profrt {

// Has the timer of a paused thread fire every kPausedPeriodNs.
void LookForResumeOften(Thread& thread);

// For the calling thread, which a signal has found paused. False if it must go on looking often.
bool ParkUnlessLookout(const Session& session, Thread& thread, bool is_waiting);

// Ends the lookout's duty, if `thread` has it or `is_resumed`. Returns whether the parked threads
// must now be woken.
bool RelieveLookout(const Thread& thread, bool is_resumed);

}  // namespace profrt

#endif  // PROFRT_RUNTIME_SOURCES_WALL_PAUSE_H_
