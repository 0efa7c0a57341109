// Walks an interrupted thread's stack. On the thread's own stack, and where its code has unwind
// tables, it takes no lock, allocates nothing and makes no system call. Other memory is probed
// before it is read, so a read faults only if another thread unmaps it in between; a walk may be
// abandoned there, once it has written the leaf's id.
//
// Signal safety: all but PrepareUnwinder() may be called in a handler or a fresh child.
#ifndef PROFRT_RUNTIME_UNWIND_UNWINDER_H_
#define PROFRT_RUNTIME_UNWIND_UNWINDER_H_

#include <ucontext.h>

#include <cstddef>
#include <cstdint>
#include <span>

#include "runtime/unwind/memory.h"
#include "runtime/unwind/sites.h"

namespace profrt {

enum class WalkEnd {
  kWhole,      // The outermost frame was reached.
  kTruncated,  // There were more frames than room.
  kFailed,     // A caller could not be found.
};

struct Walk {
  size_t depth;  // At least 1.
  WalkEnd end;
};

struct NativeFrame {
  uintptr_t pc;  // Inside the instruction that is executing or calling.
  uintptr_t sp;  // The frame reaches from here up to its caller's.
};

// Fills `ids` with those that `sites` gives each frame, leaf first. A caller's address is its
// return address minus one. `stack` is the thread's own, or empty if that is not known.
// `frames` is null, or as long as `ids`, and is then filled too.
using Unwinder = Walk (*)(const ucontext_t& context, AddressRange stack, Sites& sites,
                          std::span<uint32_t> ids, NativeFrame* frames);

// False if the dynamic loader is not one that we know.
[[nodiscard]] bool PrepareUnwinder();

Walk WalkStack(const ucontext_t& context, AddressRange stack, Sites& sites, std::span<uint32_t> ids,
               NativeFrame* frames = nullptr);

}  // namespace profrt

#endif  // PROFRT_RUNTIME_UNWIND_UNWINDER_H_
