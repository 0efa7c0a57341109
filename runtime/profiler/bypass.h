// Whether the process holds code that calls a libc without passing our hooks.
//
// Signal safety: may be called in a handler or a fresh child.
#ifndef PROFRT_RUNTIME_PROFILER_BYPASS_H_
#define PROFRT_RUNTIME_PROFILER_BYPASS_H_

#include <atomic>

namespace profrt {

inline constinit std::atomic<bool> may_bypass_hooks = false;

// True for good once such code is loaded, as it may then change a signal's action unseen: a dlmopen
// namespace, or a deep-bound plugin whose calls could not be redirected.
inline bool MayBypassHooks() { return may_bypass_hooks.load(std::memory_order_relaxed); }

}  // namespace profrt

#endif  // PROFRT_RUNTIME_PROFILER_BYPASS_H_
