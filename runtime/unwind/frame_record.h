// Quick ways to know that the frame pointer leads to a function's own frame record, where calls
// push their return address. They spare reading the function on to its return, which takes some ten
// microseconds, and a program such as Chromium has a few new addresses in nearly every sample.
//
// Signal safety: everything here may be called in a handler or a fresh child.
#ifndef PROFRT_RUNTIME_UNWIND_FRAME_RECORD_H_
#define PROFRT_RUNTIME_UNWIND_FRAME_RECORD_H_

#include <cstdint>

#include "runtime/arch/frame_rule.h"
#include "runtime/arch/machine_code.h"
#include "runtime/unwind/memory.h"
#include "runtime/unwind/sites.h"

namespace profrt {

// How far above the stack pointer a return address is looked for.
inline constexpr uintptr_t kMaxSearched = 256 * sizeof(uintptr_t);

// A JIT makes new code all the time, and most of it has a record. If that holds the first return
// address on the stack, no frame can be dropped, and the code need not be read.
bool IsAloneBelowRecord(const Frame& frame, bool is_generated, Sites& sites, Memory& memory);

// For code in a file. If the prologue before it makes a frame of just the size that lies below the
// record, no other frame has room there. That prologue could be another function's, so there must
// be one more sign: the record was made by a call of it, or the next epilogue is its mirror, or the
// record holds the first return address on the stack.
bool FillsRoomBelowRecord(const Frame& frame, Sites& sites, CodeReader& code, Memory& memory);

}  // namespace profrt

#endif  // PROFRT_RUNTIME_UNWIND_FRAME_RECORD_H_
