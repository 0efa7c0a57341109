// How far our hooks reach in this process.
//
// Signal safety: everything here may be called in a handler or a fresh child.
#ifndef PROFRT_RUNTIME_SESSION_HOOKING_H_
#define PROFRT_RUNTIME_SESSION_HOOKING_H_

#include <atomic>

namespace profrt {

struct Hooking {
  // The host's calls reach our hooks. They do not if the library was loaded with dlopen.
  bool is_hooked = false;
  // Another copy of the library does the work.
  bool is_second_copy = false;
  // True for good once code is loaded that calls a libc without passing our hooks, and so may
  // change a signal's action unseen: a dlmopen namespace, or a deep-bound plugin whose calls could
  // not be redirected.
  std::atomic<bool> may_be_bypassed = false;
};
extern constinit Hooking hooking;

inline bool MayBypassHooks() { return hooking.may_be_bypassed.load(std::memory_order_relaxed); }

// Whether the host can call libc with no hook of ours seeing it, for either reason.
inline bool MayMissCalls() { return MayBypassHooks() || !hooking.is_hooked; }

}  // namespace profrt

#endif  // PROFRT_RUNTIME_SESSION_HOOKING_H_
