// What a run of instructions does to the stack and to the registers that lead to a caller.
//
// It follows only moves, loads, stores and additions of constants. That is enough, because a
// function has no other way to give its caller back its stack pointer and registers.
//
// Signal safety: everything here may be called in a handler or a fresh child.
#ifndef PROFRT_RUNTIME_ARCH_ARM64_STACK_EFFECTS_H_
#define PROFRT_RUNTIME_ARCH_ARM64_STACK_EFFECTS_H_

#include <array>
#include <cstdint>
#include <optional>

#include "runtime/arch/arm64/instruction.h"
#include "runtime/arch/arm64/rule.h"
#include "runtime/arch/term.h"

namespace profrt {

// How to leave a frame, in terms of its own registers.
struct Exit {
  // If it fits one.
  std::optional<Rule> AsRule() const;

  Term return_address;
  Term stack_pointer;
  std::array<Term, kCalleeSaved.size()> callee_saved;
};

class StackEffects : public TermMachine {
 public:
  void Apply(const Instruction& instruction);

  // The register that an indirect jump goes through.
  Term Operand(const Instruction& jump) { return Value(jump.base_register()); }

  // For a run that ends as its function does, with `words` left on the stack. Empty if the return
  // address or the stack pointer is not one that was followed.
  std::optional<Exit> ExitAtEnd(int64_t words);
  // For a run from a function's entry: how to leave the frame that it has made so far.
  std::optional<Rule> RuleSinceEntry() const;

 private:
  // For an operand in which 31 stands for zero.
  Term Value(uint32_t number) { return number == kStackPointer ? Unknown() : registers_[number]; }
  void Set(uint32_t number, const Term& value);
  // Moves a whole register to or from `address`.
  void Transfer(bool is_load, uint32_t number, const Term& address);
  void ApplyArithmetic(const Instruction& instruction);
  void ApplyPair(const Instruction& instruction);
  void ApplySingle(const Instruction& instruction);

  // The last constant that was put in a register. A frame of over 4 KiB may be sized that way.
  uint32_t constant_register_ = kStackPointer;
  int64_t constant_ = 0;
};

}  // namespace profrt

#endif  // PROFRT_RUNTIME_ARCH_ARM64_STACK_EFFECTS_H_
