// Whether a thread may have a perf event with no harm to the host.
//
// Signal safety: everything here may be called in a handler or a fresh child.
#ifndef PROFRT_RUNTIME_SOURCES_PERF_PERMIT_H_
#define PROFRT_RUNTIME_SOURCES_PERF_PERMIT_H_

#include <csignal>
#include <cstddef>

#include "runtime/session/session.h"

namespace profrt {

// For an event that may have `signals` queued. Returns 0, or why none may be opened, as an errno
// value. It needs WithFile().
[[nodiscard]] int PrepareForPerfEvent(const Session& session, size_t signals);

// Ask once it is open. Whoever stopped the session, moved the signal or lowered the limit of queued
// signals may have looked before the event was there.
bool MayKeepPerfEvent(int signo);

// When the queue of signals is full, the kernel reports a perf event with SIGIO, which kills.
// Whether this SIGIO, of a thread that has had an event, is such a one.
bool IsQueueOverflow(const siginfo_t& info);

}  // namespace profrt

#endif  // PROFRT_RUNTIME_SOURCES_PERF_PERMIT_H_
