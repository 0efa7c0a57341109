#include "runtime/arch/arm64/code_reader.h"

namespace profrt {
namespace {

using Flow = Instruction::Flow;

constexpr uint32_t kOperation = 0xffc00000;
constexpr uint32_t kLoad = 0xf9400000;  // ldr xD, [xN, #offset]
constexpr uint32_t kAdd = 0x91000000;   // add xD, xN, #offset

bool IsHint(const Instruction& instruction) { return instruction.Is(0xfffff01f, 0xd503201f); }
// add x29, sp, #offset
bool IsFrameSetup(const Instruction& instruction) { return instruction.Is(0xffc003ff, 0x910003fd); }
bool IsPageAddress(const Instruction& instruction) {
  return instruction.Is(0x9f000000, 0x90000000);
}
uintptr_t PageOf(const Instruction& adrp) {
  constexpr uintptr_t kPage = 4096;  // Whatever the kernel's is.
  return (adrp.address & -kPage) + (adrp.SignedField(5, 19) * 4 + adrp.Field(29, 2)) * kPage;
}

}  // namespace

// A stub is `adrp x16, page; ldr x17, [x16, #offset]; add x16, x16, #offset; br x17`, perhaps with
// an instruction that authenticates x17. A call with no stub has only the first two, and a veneer
// has an `add` in place of the load.
void CodeReader::FindDestination(Instruction& indirect) {
  uintptr_t address = indirect.address - kInstructionSize;
  const uint32_t wanted = indirect.base_register();
  if (IsHint(Raw(address))) address -= kInstructionSize;
  if (Raw(address).Is(kOperation, kAdd) && Raw(address).destination_register() != wanted)
    address -= kInstructionSize;
  const Instruction low = Raw(address);
  const Instruction page = Raw(address - kInstructionSize);
  if (low.destination_register() != wanted || !IsPageAddress(page) ||
      page.destination_register() != low.base_register()) {
    return;
  }
  if (low.Is(kOperation, kLoad)) {
    indirect.destination = PageOf(page) + low.Field(10, 12) * sizeof(uintptr_t);
  } else if (low.Is(kOperation, kAdd)) {
    indirect.destination = PageOf(page) + low.Field(10, 12);
    indirect.flow = indirect.flow == Flow::kIndirectCall ? Flow::kCall : Flow::kJump;
  }
}

std::optional<Instruction> CodeReader::At(uintptr_t address) {
  if (address % kInstructionSize != 0 || !MayDecode(address)) return std::nullopt;
  std::optional<Instruction> instruction = Decode(Raw(address).code, address);
  if (instruction &&
      (instruction->flow == Flow::kIndirectJump || instruction->flow == Flow::kIndirectCall)) {
    FindDestination(*instruction);
  }
  constexpr uint32_t kLoadExit = 0xd2800ba8;  // mov x8, #93
  if (instruction && instruction->code == kSystemCallInstruction &&
      Raw(address - kInstructionSize).code == kLoadExit) {
    instruction->flow = Flow::kTrap;
  }
  return instruction;
}

bool CodeReader::MayLieBetweenFunctions(uintptr_t address) {
  const Instruction next = Raw(address);
  return next.code == 0 || next.code == 0xd503201f ||  // nop
         next.Is(0xffffff7f, 0xd503245f) ||            // bti c, bti jc
         next.Is(0xffffffbf, 0xd503233f) ||            // paciasp, pacibsp
         next.Is(0xffe003e0, 0xa9a003e0) ||            // stp xA, xB, [sp, #-size]!
         next.Is(0xfff00fe0, 0xf8100fe0) ||            // str xA, [sp, #-size]!
         next.Is(0xff8003ff, 0xd10003ff);              // sub sp, sp, #size
}

bool CodeReader::EntersLazyBinding(const Instruction& jump) {
  constexpr uint32_t kSaveSlotAndLink = 0xa9bf7bf0;  // stp x16, x30, [sp, #-16]!
  return jump.slot() && Raw(jump.address - 4 * kInstructionSize).code == kSaveSlotAndLink;
}

std::optional<uintptr_t> CodeReader::FindFrameSetup(uintptr_t pc) {
  constexpr uintptr_t kMaxDistance = 16 << 10;
  for (uintptr_t address = (pc & -kInstructionSize) - kInstructionSize;
       pc - address < kMaxDistance && CanRead(address); address -= kInstructionSize) {
    if (IsFrameSetup(Raw(address))) return address;
  }
  return std::nullopt;
}

bool CodeReader::IsOutsideRecord(uintptr_t pc) {
  constexpr uintptr_t kMaxDistance = 16 * kInstructionSize;
  for (uintptr_t address = pc; address - pc < kMaxDistance; address += kInstructionSize) {
    const std::optional<Instruction> next = At(address);
    if (!next) break;
    if (next->flow == Flow::kReturn || IsFrameSetup(*next)) return true;
    // Whatever names either of them, but for a store of a pair, may change it.
    const bool is_pair = next->Is(0x3a000000, 0x28000000);
    const auto is_either = [](uint32_t number) {
      return number == kFramePointer || number == kLinkRegister;
    };
    const bool names_one =
        is_either(next->destination_register()) || (is_pair && is_either(next->Field(10, 5)));
    if (next->flow != Flow::kNext || (names_one && !(is_pair && next->Field(22, 1) == 0))) break;
  }
  return false;
}

}  // namespace profrt
