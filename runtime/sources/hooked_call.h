// What event sources see of a hooked call in which the thread may lose its processor.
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

enum class CallKind {
  kWait,
  // A wait that a signal would spoil beyond repair, such as a lingering close.
  kFragileWait,
  // No wait, but the scheduler looks at the thread, and may give its processor to another.
  kSchedulingPoint,
};

// Lasts from the start of a call to its end.
struct CallWatch {
  HookedCall call;
  CallKind kind = CallKind::kWait;
  HookedCall outer = {};  // A call that this one is part of.
  int64_t start_ns = 0;
};

// How many more calls of this thread's are only forwarded. A source sets it at each watched one.
inline constinit thread_local int32_t calls_until_watched = 0;
inline constexpr int32_t kMaxUnwatchedCalls = 512;

}  // namespace profrt

#endif  // PROFRT_RUNTIME_SOURCES_HOOKED_CALL_H_
