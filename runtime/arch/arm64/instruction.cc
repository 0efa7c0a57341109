#include "runtime/arch/arm64/instruction.h"

namespace profrt {

std::optional<Instruction> Decode(uint32_t code, uintptr_t address) {
  using Flow = Instruction::Flow;
  Instruction instruction = {address, code};
  const auto lead = [&](Flow flow, int lowest, int width) {
    instruction.flow = flow;
    instruction.destination = address + instruction.SignedField(lowest, width) * kInstructionSize;
  };
  if (instruction.Is(0x7c000000, 0x14000000)) {  // b, bl
    lead(code >> 31 != 0 ? Flow::kCall : Flow::kJump, 0, 26);
  } else if (instruction.Is(0xff000000, 0x54000000) ||  // b.cond
             instruction.Is(0x7e000000, 0x34000000)) {  // cbz, cbnz
    lead(Flow::kBranch, 5, 19);
  } else if (instruction.Is(0x7e000000, 0x36000000)) {  // tbz, tbnz
    lead(Flow::kBranch, 5, 14);
  } else if (instruction.Is(0xfe000000, 0xd6000000)) {  // br, blr, ret, also with authentication
    const uint32_t operation = instruction.Field(21, 3);
    const bool is_to_link = instruction.base_register() >= kLinkRegister;
    if (operation > 2) return std::nullopt;
    instruction.flow = operation == 1                                         ? Flow::kIndirectCall
                       : is_to_link && (operation == 2 || code == 0xd61f03c0) ? Flow::kReturn
                                                                              : Flow::kIndirectJump;
  } else if (instruction.Is(0xffff0000, 0) ||  // udf
             (instruction.Is(0xff000000, 0xd4000000) &&
              !instruction.Is(0xffe0001f, kSystemCallInstruction))) {
    instruction.flow = Flow::kTrap;
  } else if (instruction.Is(0x9e000000, 0) || instruction.Is(0x1a000000, 0x02000000)) {
    return std::nullopt;  // Not allocated.
  }
  return instruction;
}

}  // namespace profrt
