// A caller that was found with no unwind table, and what those who look for one ask of an address.
//
// Signal safety: everything here may be called in a handler or a fresh child.
#ifndef PROFRT_RUNTIME_UNWIND_CALLER_H_
#define PROFRT_RUNTIME_UNWIND_CALLER_H_

#include <cstdint>

#include "runtime/arch/registers.h"
#include "runtime/unwind/module.h"

namespace profrt {

struct Caller {
  Registers registers;
  // Whether the frame pointer led to it.
  bool is_from_record;
};

inline uintptr_t ReturnAddressOf(const Caller& caller) {
  return caller.registers.Get(kProgramCounter).value_or(0);
}

inline uintptr_t StackPointerOf(const Caller& caller) {
  return caller.registers.Get(kStackPointer).value_or(0);
}

inline bool IsInFile(uintptr_t address) { return Module::Containing(address).has_value(); }

// Within the reach of a direct call, as a JIT keeps its code.
inline bool IsNear(uintptr_t address, uintptr_t pc) {
  return address - pc + INT32_MAX <= UINT32_MAX;
}

}  // namespace profrt

#endif  // PROFRT_RUNTIME_UNWIND_CALLER_H_
