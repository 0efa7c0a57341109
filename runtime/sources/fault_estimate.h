// Faults mode for a thread that has no perf event.
//
// Signal safety: everything here may be called in a handler or a fresh child, within WithFile(), by
// the thread itself.
#ifndef PROFRT_RUNTIME_SOURCES_FAULT_ESTIMATE_H_
#define PROFRT_RUNTIME_SOURCES_FAULT_ESTIMATE_H_

#include <ucontext.h>

#include <cstdint>

#include "runtime/accounting/fault_tally.h"
#include "runtime/session/session.h"
#include "runtime/threads/thread.h"

namespace profrt {

// `count` is the thread's count of its faults, and `ticks` have passed since the last call.
void EstimateAtTick(const Session& session, Thread& thread, const ucontext_t& context,
                    FaultTally& tally, int64_t count, int64_t ticks);

// For a thread that may get no more ticks.
void SettleEstimate(const Session& session, Thread& thread, FaultTally& tally);

}  // namespace profrt

#endif  // PROFRT_RUNTIME_SOURCES_FAULT_ESTIMATE_H_
