// Evaluates the DWARF expressions of call frame information (DWARF 5, section 2.5).
//
// Signal safety: may be called in a handler or a fresh child.
#ifndef PROFRT_RUNTIME_UNWIND_EXPRESSION_H_
#define PROFRT_RUNTIME_UNWIND_EXPRESSION_H_

#include <cstdint>
#include <optional>

#include "runtime/arch/registers.h"
#include "runtime/unwind/dwarf_reader.h"
#include "runtime/unwind/memory.h"

namespace profrt {

// Starts with `initial`, if any, on the stack. Empty if the expression is malformed, runs too long,
// or needs a register or memory that cannot be read.
std::optional<uintptr_t> EvaluateExpression(Bytes expression, std::optional<uintptr_t> initial,
                                            const Registers& registers, Memory& memory);

}  // namespace profrt

#endif  // PROFRT_RUNTIME_UNWIND_EXPRESSION_H_
