// Decodes where one A64 instruction leads.
//
// Signal safety: everything here may be called in a handler or a fresh child.
#ifndef PROFRT_RUNTIME_ARCH_ARM64_INSTRUCTION_H_
#define PROFRT_RUNTIME_ARCH_ARM64_INSTRUCTION_H_

#include <cstdint>
#include <optional>

#include "runtime/arch/code_bytes.h"
#include "runtime/arch/processor.h"

namespace profrt {

struct Instruction {
  using Flow = InstructionFlow;
  static constexpr uint8_t length = kInstructionSize;
  static constexpr bool is_retpoline = false;

  uintptr_t end() const { return address + length; }
  // Of a direct branch, jump or call.
  uintptr_t target() const { return destination; }
  // Where an indirect jump or call has just loaded its target from. Only CodeReader can tell.
  std::optional<uintptr_t> slot() const {
    const bool is_indirect = flow == Flow::kIndirectJump || flow == Flow::kIndirectCall;
    return is_indirect && destination != 0 ? std::optional(destination) : std::nullopt;
  }

  bool Is(uint32_t mask, uint32_t pattern) const { return (code & mask) == pattern; }
  uint32_t Field(int lowest, int width) const { return code >> lowest & ((1U << width) - 1); }
  int64_t SignedField(int lowest, int width) const {
    return static_cast<int32_t>(code << (32 - lowest - width)) >> (32 - width);
  }
  // The registers that most instructions name. 31 is the stack pointer or zero.
  uint32_t destination_register() const { return Field(0, 5); }
  uint32_t base_register() const { return Field(5, 5); }

  uintptr_t address = 0;
  uint32_t code = 0;
  Flow flow = Flow::kNext;
  uintptr_t destination = 0;
};

// Empty if `code` is plainly no instruction.
std::optional<Instruction> Decode(uint32_t code, uintptr_t address);

}  // namespace profrt

#endif  // PROFRT_RUNTIME_ARCH_ARM64_INSTRUCTION_H_
