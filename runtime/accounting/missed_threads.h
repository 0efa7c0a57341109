// Notes the CPU time of threads that were not sampled because they are not in the registry, so that
// the report can name the cause. Those that have ended leave no trace.
//
// Signal safety: may be called in a handler or a fresh child.
#ifndef PROFRT_RUNTIME_ACCOUNTING_MISSED_THREADS_H_
#define PROFRT_RUNTIME_ACCOUNTING_MISSED_THREADS_H_

#include "runtime/session/session.h"

namespace profrt {

// Call at exit, once the process has made its last CPU report.
void CountMissedThreads(const Session& session);

}  // namespace profrt

#endif  // PROFRT_RUNTIME_ACCOUNTING_MISSED_THREADS_H_
