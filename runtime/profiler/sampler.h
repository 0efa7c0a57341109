// The path of every sample: unwind, label, count in the store.
//
// Signal safety: all but PrepareSampler() may be called in a handler, and need WithFile().
#ifndef PROFRT_RUNTIME_PROFILER_SAMPLER_H_
#define PROFRT_RUNTIME_PROFILER_SAMPLER_H_

#include <ucontext.h>

#include <cstdint>
#include <string_view>

#include "runtime/format/layout.h"
#include "runtime/profiler/process.h"
#include "runtime/profiler/sample_labels.h"

namespace profrt {

// Notes what a chroot or a chdir would hide later. Returns the program's path.
std::string_view PrepareSampler();

// pprof takes a file's first mapping for its program.
void AddProgramMapping(const Store& store);

// The context at the start of the call.
ucontext_t ContextOf(HookedCall call);

// Counts `nanoseconds` at `context`, for the calling thread or one that stays in a call. `state` is
// kEmptyText outside wall mode.
SamplePlace RecordSample(const Session& session, Thread& thread, const ucontext_t& context,
                         int64_t nanoseconds, format::FixedString state,
                         Origin origin = Origin::kSampled);

// Whether the stack of a thread's last sample is still in the file.
bool HasLastStack(const Session& session, const Thread& thread);
// Counts time that no sample stood for under that stack. For any thread. False if it has gone.
[[nodiscard]] bool ImputeToLastStack(const Session& session, Thread& thread, int64_t nanoseconds,
                                     Origin origin);

// Counts more time where an earlier sample was. False if that generation has ended.
[[nodiscard]] bool RepeatSample(const Session& session, SamplePlace place, int64_t nanoseconds);

}  // namespace profrt

#endif  // PROFRT_RUNTIME_PROFILER_SAMPLER_H_
