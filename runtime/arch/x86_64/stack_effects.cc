#include "runtime/arch/x86_64/stack_effects.h"

namespace profrt {
namespace {

constexpr int64_t kWord = sizeof(uintptr_t);

// `below` has how far under the CFA each callee-saved register is, or 0 if it is unchanged.
std::optional<Rule> MakeRule(size_t base, int64_t cfa_offset,
                             const std::array<int64_t, kCalleeSaved.size()>& below) {
  if (cfa_offset < kWord) return std::nullopt;
  FrameRow row = {{RegisterRule::kInRegister, static_cast<int32_t>(base)}, cfa_offset, {}};
  row.registers[kProgramCounter] = {RegisterRule::kAtOffset, -kWord};
  for (size_t i = 0; i < below.size(); ++i) {
    const bool fits = below[i] > kWord && below[i] <= Rule::kMaxSavedBelow && below[i] % kWord == 0;
    if (fits) {
      row.registers[kCalleeSaved[i]] = {RegisterRule::kAtOffset, static_cast<int32_t>(-below[i])};
    } else if (below[i] != 0 && kCalleeSaved[i] == kFramePointer) {
      return std::nullopt;
    }
  }
  const Rule rule = Rule::Of(row, false);
  return rule.kind() <= Rule::kFromFramePointer ? std::optional(rule) : std::nullopt;
}

}  // namespace

std::optional<Rule> Exit::AsRule() const {
  if (return_slot.loads != 0) return std::nullopt;
  // V8's bytecode handlers take the frame pointer from their record, and then drop a fixed size.
  if (return_slot.origin == kStackPointer && callee_saved[0].Address() == Term::Of(kFramePointer))
    return kFramePointerRule;
  const Term cfa = return_slot.Plus(kWord);
  std::array<int64_t, kCalleeSaved.size()> below = {};
  for (size_t i = 0; i < below.size(); ++i) {
    if (callee_saved[i] == Term::Of(kCalleeSaved[i])) continue;
    const std::optional<Term> slot = callee_saved[i].Address();
    below[i] = slot ? cfa.Above(*slot).value_or(-1) : -1;
  }
  return MakeRule(cfa.origin, cfa.offsets[0], below);
}

Term StackEffects::AddressOf(const Instruction& instruction) {
  if (instruction.base >= registers_.size()) return Unknown();
  return registers_[instruction.base].Plus(instruction.displacement);
}

Term StackEffects::Operand(const Instruction& instruction) {
  return instruction.is_memory ? Load(AddressOf(instruction)) : registers_[instruction.base];
}

void StackEffects::SetOperand(const Instruction& instruction, const Term& value) {
  if (instruction.is_memory) return Write(AddressOf(instruction), value);
  registers_[instruction.base] = value;
}

void StackEffects::Push(Term value) {
  Term& sp = registers_[kStackPointer];
  sp = sp.Plus(-kWord);
  Write(sp, value);
}

Term StackEffects::Pop() {
  Term& sp = registers_[kStackPointer];
  const Term value = Load(sp);
  sp = sp.Plus(kWord);
  return value;
}

// add, or, adc, sbb, and, sub, xor and cmp, on more than a byte.
void StackEffects::ApplyArithmetic(const Instruction& instruction) {
  enum Operation { kAdd = 0, kSubtract = 5, kCompare = 7 };
  const bool has_constant = instruction.opcode >= 0x80;
  const int operation = has_constant ? instruction.extension : instruction.opcode >> 3;
  const int form = has_constant ? 1 : instruction.opcode & 7;
  if (operation == kCompare) return;
  if (form == 3) registers_[instruction.reg] = Unknown();
  if (form == 5) registers_[kResultRegister] = Unknown();
  // A fence or a stack probe changes a word of the stack by nothing.
  if (form != 1 || instruction.is_memory) return;
  Term& value = registers_[instruction.base];
  if (has_constant && instruction.is_wide && (operation == kAdd || operation == kSubtract)) {
    value = value.Plus(operation == kAdd ? instruction.immediate : -instruction.immediate);
  } else {
    value = Unknown();
  }
}

void StackEffects::Apply(const Instruction& instruction) {
  const auto whole = [&](const Term& value) { return instruction.is_wide ? value : Unknown(); };
  const uint16_t opcode = instruction.opcode;
  if (opcode < 0x40 || opcode == 0x81 || opcode == 0x83) return ApplyArithmetic(instruction);
  if (instruction.is_retpoline) return Push(Unknown());
  const bool names_register = opcode >> 4 == 0x5 || opcode >> 3 == 0xb8 >> 3;
  switch (names_register ? opcode & ~7 : opcode) {
    case 0x50:  // push
      return Push(registers_[instruction.reg]);
    case 0x68:
    case 0x6a:
    case 0x9c:  // pushf
      return Push(Unknown());
    case 0xff:
      if (instruction.extension == 6) Push(Operand(instruction));
      return;
    case 0x58:  // pop
      registers_[instruction.reg] = Pop();
      return;
    case 0x8f:
      return SetOperand(instruction, Pop());
    case 0x9d:  // popf
      Pop();
      return;
    case 0xc8:  // enter
      Push(registers_[kFramePointer]);
      registers_[kFramePointer] = registers_[kStackPointer];
      registers_[kStackPointer] = registers_[kStackPointer].Plus(-instruction.immediate);
      return;
    case 0xc9:  // leave
      registers_[kStackPointer] = registers_[kFramePointer];
      registers_[kFramePointer] = Pop();
      return;
    case 0x87: {  // xchg
      const Term other = whole(Operand(instruction));
      SetOperand(instruction, whole(registers_[instruction.reg]));
      registers_[instruction.reg] = other;
      return;
    }
    case 0x89:  // mov
      return SetOperand(instruction, whole(registers_[instruction.reg]));
    case 0x8b:
      registers_[instruction.reg] = whole(Operand(instruction));
      return;
    case 0xb8:
      registers_[instruction.reg] = Unknown();
      return;
    case 0xc7:
      return SetOperand(instruction, Unknown());
    case 0x17e:  // movq from a vector register
      if (instruction.is_wide) SetOperand(instruction, Unknown());
      return;
    case 0x8d:  // lea
      registers_[instruction.reg] = whole(AddressOf(instruction));
      return;
    default:
      return;
  }
}

std::optional<Exit> StackEffects::ExitAtEnd(int64_t words) {
  // Not simply the stack pointer: V8 pops the return address, drops arguments and pushes it again.
  const std::optional<Term> slot = Load(registers_[kStackPointer].Plus(words * kWord)).Address();
  if (!slot) return std::nullopt;
  Exit exit = {*slot, {}};
  for (size_t i = 0; i < kCalleeSaved.size(); ++i)
    exit.callee_saved[i] = registers_[kCalleeSaved[i]];
  return exit;
}

std::optional<Rule> StackEffects::RuleSinceEntry() const {
  const Term cfa = Term::Of(kStackPointer).Plus(kWord);
  std::array<int64_t, kCalleeSaved.size()> below = {};
  for (size_t i = 0; i < below.size(); ++i) {
    const Term original = Term::Of(kCalleeSaved[i]);
    below[i] = registers_[kCalleeSaved[i]] == original ? 0 : -1;
    for (const Store& store : stores()) {
      if (store.value == original && below[i] <= 0)
        below[i] = cfa.Above(store.address).value_or(-1);
    }
  }
  // The frame pointer, once set up, holds through a loop that grows the stack.
  const bool has_record = cfa.Above(registers_[kFramePointer]) == 2 * kWord;
  const size_t base = has_record ? kFramePointer : kStackPointer;
  return MakeRule(base, cfa.Above(registers_[base]).value_or(0), below);
}

}  // namespace profrt
