// Leaves the frames of a JIT that has no unwind tables and no frame records, and whose code cannot
// be read on to its return. Whoever knows the JIT describes its frames, and a caller found that way
// must follow a call that fits. A description replaces the one before.
//
// Signal safety: everything here may be called in a handler, under the guard.
#ifndef PROFRT_RUNTIME_UNWIND_JIT_FRAMES_H_
#define PROFRT_RUNTIME_UNWIND_JIT_FRAMES_H_

#include <cstddef>
#include <optional>

#include "runtime/base/address_range.h"
#include "runtime/unwind/caller.h"
#include "runtime/unwind/inference.h"

namespace profrt {

// The JIT's code is called from `module`, and only ever pushes: `size` bytes with the return
// address, and more around its own calls. Ruby's YJIT does this.
void DescribePushingJit(AddressRange module, size_t size);

// A function that is called from `module` jumps to the JIT's code, which goes on in that function's
// frame. PHP's JIT does this.
void DescribeJitInFrameOf(AddressRange module, AddressRange function);

// Empty unless the callee's frame fits the description. `memory` must be guessing.
std::optional<Caller> LeaveJitFrame(Inference& inference, Memory& memory, const Callee& callee);

}  // namespace profrt

#endif  // PROFRT_RUNTIME_UNWIND_JIT_FRAMES_H_
