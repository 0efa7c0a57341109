// What a run of instructions does to the stack and to the registers that lead to a caller.
//
// It follows only moves, pushes, pops and additions of constants. That is enough, because a
// function has no other way to give its caller back its stack pointer and registers.
//
// Signal safety: everything here may be called in a handler or a fresh child.
#ifndef PROFRT_RUNTIME_ARCH_X86_64_STACK_EFFECTS_H_
#define PROFRT_RUNTIME_ARCH_X86_64_STACK_EFFECTS_H_

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>

#include "runtime/arch/term.h"
#include "runtime/arch/x86_64/instruction.h"
#include "runtime/arch/x86_64/rule.h"

namespace profrt {

// How to leave a frame, in terms of its own registers.
struct Exit {
  // If it fits one. Of the saved registers, only the frame pointer has to.
  std::optional<Rule> AsRule() const;

  Term return_slot;
  std::array<Term, kCalleeSaved.size()> callee_saved;
};

class StackEffects : public TermMachine {
 public:
  void Apply(const Instruction& instruction);

  // The value of the operand that is not `reg`.
  Term Operand(const Instruction& instruction);

  // For a run that ends as its function does, with `words` on top of the return address. Empty if
  // that is not where a caller left it.
  std::optional<Exit> ExitAtEnd(int64_t words);
  // For a run from a function's entry: how to leave the frame that it has made so far.
  std::optional<Rule> RuleSinceEntry() const;

 private:
  Term AddressOf(const Instruction& instruction);
  void SetOperand(const Instruction& instruction, const Term& value);
  void Push(Term value);
  Term Pop();
  void ApplyArithmetic(const Instruction& instruction);
};

}  // namespace profrt

#endif  // PROFRT_RUNTIME_ARCH_X86_64_STACK_EFFECTS_H_
