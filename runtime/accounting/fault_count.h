// Keeps the file's total of page faults by the kernel's count, which the report holds the samples
// to. Each process adds its own as it runs and as it ends.
//
// Signal safety: everything here may be called in a handler or a fresh child. Those that take a
// session need WithFile().
#ifndef PROFRT_RUNTIME_ACCOUNTING_FAULT_COUNT_H_
#define PROFRT_RUNTIME_ACCOUNTING_FAULT_COUNT_H_

#include <cstdint>

#include "runtime/session/session.h"

namespace profrt {

// Those of the calling thread so far. Negative if the kernel will not say.
int64_t ThreadFaults();

// Counts from now, unless this process is counting for that session already.
void StartFaultCount(const Session& session);
void StopFaultCount();

// Adds this process's faults since the last call of either.
void ReportFaults(const Session& session);
// For a thread that has found the run paused or resumed. Faults during a pause are left out. Those
// up to when the first thread finds it still count, if it `has_sampled_them`.
void FollowPauseInFaultCount(const Session& session, bool is_paused, bool has_sampled_them);

}  // namespace profrt

#endif  // PROFRT_RUNTIME_ACCOUNTING_FAULT_COUNT_H_
