// Notes the CPU time of threads that were not sampled because they are not in the registry, so that
// the report can name the cause. Those that have ended leave no trace.
//
// Signal safety: may be called in a handler or a fresh child.
#ifndef PROFRT_RUNTIME_ACCOUNTING_MISSED_THREADS_H_
#define PROFRT_RUNTIME_ACCOUNTING_MISSED_THREADS_H_

#include "runtime/session/session.h"

namespace profrt {

// Call at exit, once the process has made its last CPU report. A thread that has left the registry
// may not have ended yet, even if it has been joined.
void CountMissedThreads(const Session& session, bool (*has_left)(pid_t tid));

}  // namespace profrt

#endif  // PROFRT_RUNTIME_ACCOUNTING_MISSED_THREADS_H_
