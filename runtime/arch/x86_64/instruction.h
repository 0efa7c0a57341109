// Decodes one x86-64 instruction: its length, where it leads, and its integer operands.
//
// Signal safety: everything here may be called in a handler or a fresh child.
#ifndef PROFRT_RUNTIME_ARCH_X86_64_INSTRUCTION_H_
#define PROFRT_RUNTIME_ARCH_X86_64_INSTRUCTION_H_

#include <cstddef>
#include <cstdint>
#include <optional>

#include "runtime/arch/code_bytes.h"
#include "runtime/arch/registers.h"
#include "runtime/unwind/dwarf_reader.h"

namespace profrt {

struct Instruction {
  static constexpr size_t kMaxLength = 15;
  static constexpr uint8_t kNoRegister = 0xff;

  using Flow = InstructionFlow;

  uintptr_t end() const { return address + length; }
  // Of a direct branch, jump or call.
  uintptr_t target() const { return end() + immediate; }
  // The address of an operand such as x(%rip).
  std::optional<uintptr_t> slot() const {
    return base == kProgramCounter ? std::optional(end() + displacement) : std::nullopt;
  }

  uintptr_t address = 0;
  int64_t immediate = 0;
  int32_t displacement = 0;
  // The opcode map is in the upper byte: 0 for one-byte opcodes, 1 for those after 0F, and more
  // for the rest.
  uint16_t opcode = 0;
  uint8_t length = 0;
  Flow flow = Flow::kNext;
  bool is_retpoline = false;  // A call that stands for a jump. Only CodeReader can tell.
  bool is_wide = false;       // Has 64-bit operands.
  uint8_t extension = 0;      // The ModRM byte's middle field, where it selects the operation.
  // Registers have their DWARF numbers. `reg` is the one in that field or in the opcode.
  uint8_t reg = kNoRegister;
  // The other operand is this register or, if `is_memory`, at it plus `displacement`. There is none
  // for an address of another form.
  uint8_t base = kNoRegister;
  bool is_memory = false;
};

// `code` holds the bytes at `address`. Empty if they are too few, or no instruction.
std::optional<Instruction> Decode(Bytes code, uintptr_t address);

}  // namespace profrt

#endif  // PROFRT_RUNTIME_ARCH_X86_64_INSTRUCTION_H_
