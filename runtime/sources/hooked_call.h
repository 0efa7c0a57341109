// What event sources see of a hooked call that may wait.
//
// Signal safety: everything here may be called in a handler or a fresh child.
#ifndef PROFRT_RUNTIME_SOURCES_HOOKED_CALL_H_
#define PROFRT_RUNTIME_SOURCES_HOOKED_CALL_H_

#include <ucontext.h>

#include <cstdint>

#include "runtime/arch/context.h"

namespace profrt {

struct HookedCall {
  // The context at its start.
  ucontext_t context() const {
    return ContextAtEntry(reinterpret_cast<uintptr_t>(function), frame);
  }

  const void* function = nullptr;  // libc's.
  const void* frame = nullptr;     // Of the hook that stands in for it.
};

// A call that a signal would spoil beyond repair, such as a lingering close, has wall mode's timer
// stopped, and is sampled when it returns.
enum class WallTimer { kRuns, kStopped };

// Lasts from the start of a call to its end.
struct CallWatch {
  HookedCall call;
  WallTimer timer = WallTimer::kRuns;
  HookedCall outer = {};  // A call that this one is part of.
  int64_t start_ns = 0;
};

// How many more calls of this thread's are only forwarded. A source sets it at each watched one.
inline constinit thread_local int32_t calls_until_watched = 0;
inline constexpr int32_t kMaxUnwatchedCalls = 512;

}  // namespace profrt

#endif  // PROFRT_RUNTIME_SOURCES_HOOKED_CALL_H_
