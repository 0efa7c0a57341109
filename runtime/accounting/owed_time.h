// Counts the CPU time that a thread's timer never reported.
//
// The kernel looks at a CPU timer only on a tick. Say that a thread on a busy machine gets the
// processor just after one tick, and leaves it before the next. It is now owed that time, and later
// ticks that meet the thread make up for it. If it ends first, what is overdue goes to the stack of
// its last sample.
//
// A server that starts a thread for each request has many that end with no sample at all, and so
// with no stack. Giving each its own time would need a walk at every exit, which would only ever
// show the exit. So the brief threads of one program pool what they are owed, and those that were
// sampled draw it. On a quiet machine the pool only wanders around zero.
//
// Both kinds are labelled as imputed, and what is drawn borrows the stack alone.
//
// Signal safety: everything here may be called in a handler or a fresh child.
#ifndef PROFRT_RUNTIME_ACCOUNTING_OWED_TIME_H_
#define PROFRT_RUNTIME_ACCOUNTING_OWED_TIME_H_

#include <sys/types.h>

#include <optional>

#include "runtime/accounting/cpu_balance.h"
#include "runtime/format/layout.h"
#include "runtime/threads/thread.h"

namespace profrt {

inline CpuBalance& BalanceOf(Thread& thread) { return thread.accounting.As<CpuBalance>(); }

// Call when a thread's timer may have been armed or disarmed. The clock of a thread that `is_new`
// need not be read.
void TrackOwedTime(Thread& thread, bool is_new);

enum class Ending { kThreadExits, kProcessExits, kSamplingStops };

// Call when a thread may be sampled no more. If it met a `refusal`, its time is counted as lost to
// that.
void SettleOwedTime(Thread& thread, pid_t tid, Ending ending,
                    std::optional<format::Refusal> refusal);

}  // namespace profrt

#endif  // PROFRT_RUNTIME_ACCOUNTING_OWED_TIME_H_
