// Keeps the profile and the site cache out of the host's mlockall.
//
// The kernel compares all that a process has mapped with RLIMIT_MEMLOCK, and then faults it all in.
// Ours would fail the call for a small host, or cost it ten times its own size. We hold no
// descriptor by which to map them again, so they shrink to a page for the call, and grow back.
//
// Not for a handler.
#ifndef PROFRT_RUNTIME_PROFILER_MEMORY_LOCK_H_
#define PROFRT_RUNTIME_PROFILER_MEMORY_LOCK_H_

#include "absl/functional/function_ref.h"

namespace profrt {

// Returns what `lock()` does, which is mlockall with these flags.
int LockAllMemory(int flags, absl::FunctionRef<int()> lock);

}  // namespace profrt

#endif  // PROFRT_RUNTIME_PROFILER_MEMORY_LOCK_H_
