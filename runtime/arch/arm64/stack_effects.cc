#include "runtime/arch/arm64/stack_effects.h"

namespace profrt {
namespace {

using Flow = Instruction::Flow;

constexpr int64_t kWord = sizeof(uintptr_t);
constexpr uint32_t kLastScratch = 18;

// Each distance is how far under the CFA a register is: 0 if it is unchanged, and negative if it is
// lost.
std::optional<Rule> MakeRule(size_t base, int64_t cfa_offset, int64_t link_below,
                             int64_t fp_below) {
  if (cfa_offset < 0 || link_below < 0 || fp_below < 0) return std::nullopt;
  FrameRow row = {{RegisterRule::kInRegister, static_cast<int32_t>(base)}, cfa_offset, {}};
  row.registers[kProgramCounter] = {RegisterRule::kInRegister, kLinkRegister};
  if (link_below != 0)
    row.registers[kProgramCounter] = {RegisterRule::kAtOffset, static_cast<int32_t>(-link_below)};
  if (fp_below != 0)
    row.registers[kFramePointer] = {RegisterRule::kAtOffset, static_cast<int32_t>(-fp_below)};
  const Rule rule = Rule::Of(row, false);
  return rule.kind() <= Rule::kFromFramePointer ? std::optional(rule) : std::nullopt;
}

}  // namespace

std::optional<Rule> Exit::AsRule() const {
  if (stack_pointer.loads != 0) return std::nullopt;
  const auto below = [&](const Term& value, uint32_t number) -> int64_t {
    if (value == Term::Of(number)) return 0;
    const std::optional<Term> slot = value.Address();
    return slot ? stack_pointer.Above(*slot).value_or(-1) : -1;
  };
  return MakeRule(stack_pointer.origin, stack_pointer.offsets[0],
                  below(return_address, kLinkRegister), below(callee_saved[0], kFramePointer));
}

void StackEffects::Set(uint32_t number, const Term& value) {
  if (number == constant_register_) constant_register_ = kStackPointer;
  if (number != kStackPointer) registers_[number] = value;
}

void StackEffects::Transfer(bool is_load, uint32_t number, const Term& address) {
  is_load ? Set(number, Load(address)) : Write(address, Value(number));
}

// Every instruction that computes an integer.
void StackEffects::ApplyArithmetic(const Instruction& instruction) {
  const uint32_t result = instruction.destination_register();
  const Term first = registers_[instruction.base_register()];
  const int64_t sign = instruction.Field(30, 1) != 0 ? -1 : 1;
  // add and sub, of a constant and of an extended register, and the logic of a constant.
  const bool may_set_sp = instruction.Is(0x3f800000, 0x11000000) ||
                          instruction.Is(0x3fe00000, 0x0b200000) ||
                          (instruction.Is(0x1f800000, 0x12000000) && instruction.Field(29, 2) != 3);
  Term value = Unknown();
  if (instruction.Is(0xbf800000, 0x91000000)) {
    value = first.Plus(sign * (instruction.Field(10, 12) << 12 * instruction.Field(22, 1)));
  } else if (instruction.Is(0xbfe0fc00, 0x8b206000) && constant_register_ != kStackPointer &&
             instruction.Field(16, 5) == constant_register_) {
    value = first.Plus(sign * constant_);
  } else if (instruction.Is(0xffe0ffe0, 0xaa0003e0)) {  // mov
    value = Value(instruction.Field(16, 5));
  } else if (instruction.Is(0x7fe00000, 0x72a00000) && result == constant_register_) {
    constant_ |= int64_t{instruction.Field(5, 16)} << 16;  // movk
    return;
  } else if (instruction.Is(0x1fe00000, 0x1a400000)) {
    return;  // ccmp has flags in place of a result.
  }
  if (result == kStackPointer && may_set_sp) registers_[result] = value;
  Set(result, value);
  if (instruction.Is(0x7fe00000, 0x52800000)) {  // movz
    constant_register_ = result;
    constant_ = instruction.Field(5, 16);
  }
}

// ldp and stp.
void StackEffects::ApplyPair(const Instruction& instruction) {
  enum Mode { kAfter = 1, kBefore = 3 };
  const uint32_t size = instruction.Field(30, 2);
  const bool is_vector = instruction.Field(26, 1) != 0;
  const bool is_load = instruction.Field(22, 1) != 0;
  const uint32_t mode = instruction.Field(23, 2);
  const Term base = registers_[instruction.base_register()];
  const Term moved =
      base.Plus(instruction.SignedField(15, 7) * (4 << (is_vector ? size : size / 2)));
  if (mode == kAfter || mode == kBefore) registers_[instruction.base_register()] = moved;
  if (is_vector) return;
  const Term address = mode == kAfter ? base : moved;
  const uint32_t first = instruction.destination_register();
  const uint32_t second = instruction.Field(10, 5);
  if (size == 2) {
    Transfer(is_load, first, address);
    Transfer(is_load, second, address.Plus(kWord));
  } else if (is_load) {
    Set(first, Unknown());
    Set(second, Unknown());
  }
}

// ldr and str, in all their forms.
void StackEffects::ApplySingle(const Instruction& instruction) {
  enum Mode { kAfter = 1, kBefore = 3 };
  const Term base = registers_[instruction.base_register()];
  Term address = Unknown();
  if (instruction.Field(24, 1) != 0) {
    address = base.Plus(instruction.Field(10, 12) * kWord);
  } else if (instruction.Field(21, 1) == 0) {
    const uint32_t mode = instruction.Field(10, 2);
    const Term moved = base.Plus(instruction.SignedField(12, 9));
    if (mode == kAfter || mode == kBefore) registers_[instruction.base_register()] = moved;
    address = mode == kAfter ? base : moved;
  }
  if (instruction.Field(26, 1) != 0) return;
  const uint32_t operation = instruction.Field(22, 2);
  const bool is_whole = instruction.Field(30, 2) == 3;
  if (is_whole && operation <= 1) {
    Transfer(operation == 1, instruction.destination_register(), address);
  } else if (!is_whole && operation != 0) {
    Set(instruction.destination_register(), Unknown());
  }
}

void StackEffects::Apply(const Instruction& instruction) {
  if (instruction.flow == Flow::kCall || instruction.flow == Flow::kIndirectCall) {
    for (uint32_t number = 0; number <= kLastScratch; ++number) Set(number, Unknown());
    Set(kLinkRegister, Unknown());
  } else if (instruction.Is(0x1c000000, 0x10000000) || instruction.Is(0x0e000000, 0x0a000000)) {
    ApplyArithmetic(instruction);
  } else if (instruction.Is(0x3a000000, 0x28000000)) {
    ApplyPair(instruction);
  } else if (instruction.Is(0x3a000000, 0x38000000)) {
    ApplySingle(instruction);
  } else if (instruction.Is(0xffa0f800, 0x04205000)) {  // addvl, addpl
    registers_[instruction.destination_register()] = Unknown();
  } else if (instruction.Is(0xfffffc00, 0x9e660000) ||  // fmov from a vector register
             instruction.Is(0xbf000000, 0x18000000)) {  // ldr of a literal
    Set(instruction.destination_register(), Unknown());
  }
}

std::optional<Exit> StackEffects::ExitAtEnd(int64_t words) {
  // Only a PLT's header leaves anything on the stack, and that keeps its alignment.
  if (words * kWord % kStackAlignment != 0) return std::nullopt;
  Exit exit = {registers_[kLinkRegister], registers_[kStackPointer].Plus(words * kWord), {}};
  if (!exit.return_address.is_known() || !exit.stack_pointer.is_known()) return std::nullopt;
  for (size_t i = 0; i < kCalleeSaved.size(); ++i)
    exit.callee_saved[i] = registers_[kCalleeSaved[i]];
  return exit;
}

std::optional<Rule> StackEffects::RuleSinceEntry() const {
  const Term cfa = Term::Of(kStackPointer);
  const auto below = [&](uint32_t number) -> int64_t {
    for (const Store& store : stores()) {
      // A copy may be below the stack pointer by now, where a signal's frame has replaced it.
      if (store.value == Term::Of(number) &&
          store.address.Above(registers_[kStackPointer]).value_or(0) >= 0) {
        return cfa.Above(store.address).value_or(-1);
      }
    }
    return registers_[number] == Term::Of(number) ? 0 : -1;
  };
  const int64_t fp_below = below(kFramePointer);
  // The frame pointer, once set up, holds through a loop that grows the stack.
  const bool has_record = fp_below > 0 && cfa.Above(registers_[kFramePointer]) == fp_below;
  const size_t base = has_record ? kFramePointer : kStackPointer;
  return MakeRule(base, cfa.Above(registers_[base]).value_or(-1), below(kLinkRegister), fp_below);
}

}  // namespace profrt
