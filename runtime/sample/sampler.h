// The path of every sample: capture the stack, annotate it with labels, commit it to the file.
//
// Signal safety: everything here may be called in a handler or a fresh child. Those that take a
// session need WithFile().
#ifndef PROFRT_RUNTIME_SAMPLE_SAMPLER_H_
#define PROFRT_RUNTIME_SAMPLE_SAMPLER_H_

#include <ucontext.h>

#include <cstdint>

#include "runtime/format/layout.h"
#include "runtime/sample/annotate.h"
#include "runtime/sample/commit.h"
#include "runtime/session/session.h"
#include "runtime/threads/thread.h"

namespace profrt {

// Counts `nanoseconds` at `context`, for the calling thread or one that stays in a call. `state` is
// the value of that label, or kEmptyText for none.
SamplePlace RecordSample(const Session& session, Thread& thread, const ucontext_t& context,
                         int64_t nanoseconds, format::FixedString state,
                         Origin origin = Origin::kSampled);

// The same for any values, and whether or not the run is paused.
SamplePlace RecordValues(const Session& session, Thread& thread, const ucontext_t& context,
                         format::Counters values, format::FixedString state, Origin origin);

// For a thread that is new, or new to this process.
void ResetSamples(Thread& thread);
void ResetSamplesInChild(void*);

// Since the last reset.
uint32_t SampleCount(Thread& thread);
// Whether this process has a sample in the session's file.
bool HasSampledProcess(const Session& session);

// ---- The stack of a thread's last sample ----

void ForgetLastStack(Thread& thread);
bool HasLastStack(Thread& thread);
bool IsLastStackInFile(const Session& session, Thread& thread);
// Counts what no sample stood for under that stack and state. For any thread. False if it has gone.
[[nodiscard]] bool ImputeToLastStack(const Session& session, Thread& thread,
                                     format::Counters values, Origin origin);
// The same for the calling thread's sample at `place`, which RecordSample() may have turned away.
void AddOverdueTime(const Session& session, Thread& thread, SamplePlace place, int64_t nanoseconds);

}  // namespace profrt

#endif  // PROFRT_RUNTIME_SAMPLE_SAMPLER_H_
