// Keeps the profile, the site cache and the threads' signal stacks out of the host's mlockall.
//
// The kernel compares all that a process has mapped with RLIMIT_MEMLOCK, and then faults it all in.
// Ours would fail the call for a small host, or cost it ten times its own size. So the host's
// mappings are locked one by one. Where /proc cannot list them, the two large ones of ours shrink
// to a page for the real call, and grow back: we hold no descriptor by which to map them again.
//
// Not for a handler.
#ifndef PROFRT_RUNTIME_RESTRICTIONS_MEMORY_LOCK_H_
#define PROFRT_RUNTIME_RESTRICTIONS_MEMORY_LOCK_H_

#include "absl/functional/function_ref.h"

namespace profrt {

// mlockall, for which `lock(flags)` is the real one. Both return 0 or an errno value.
int LockAllMemory(int flags, absl::FunctionRef<int(int)> lock);

}  // namespace profrt

#endif  // PROFRT_RUNTIME_RESTRICTIONS_MEMORY_LOCK_H_
