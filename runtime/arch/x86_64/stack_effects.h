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

#include "runtime/arch/registers.h"
#include "runtime/arch/x86_64/instruction.h"
#include "runtime/arch/x86_64/rule.h"
#include "runtime/unwind/memory.h"

namespace profrt {

// A value in terms of the state before the run: a register plus offsets[0], then for each load the
// word at that address plus the next offset.
struct Term {
  static constexpr Term Of(uint32_t origin) { return {origin, 0, {}}; }

  // The default would call libc's memcmp.
  bool operator==(const Term& other) const {
    return origin == other.origin && loads == other.loads && offsets[0] == other.offsets[0] &&
           offsets[1] == other.offsets[1] && offsets[2] == other.offsets[2];
  }
  bool is_known() const { return origin < kProgramCounter; }
  Term Plus(int64_t offset) const;
  // How far this is above `other`, if they differ by a constant.
  std::optional<int64_t> Above(const Term& other) const;
  // Where it was loaded from, if it is just a loaded word.
  std::optional<Term> Address() const;
  std::optional<uintptr_t> Evaluate(const Registers& registers, Memory& memory) const;

  uint32_t origin;  // A register, or a higher number for each result that is not followed.
  uint32_t loads;
  std::array<int32_t, 3> offsets;
};

// How to leave a frame, in terms of its own registers.
struct Exit {
  // If it fits one. Of the saved registers, only the frame pointer has to.
  std::optional<Rule> AsRule() const;

  Term return_slot;
  std::array<Term, kCalleeSaved.size()> callee_saved;
};

class StackEffects {
 public:
  StackEffects();
  // For a run that starts with the frame pointer known to be so far above the stack pointer. A
  // slot can then be written through one and read through the other.
  void TieFramePointer(int32_t distance);

  void Apply(const Instruction& instruction);

  // The value of the operand that is not `reg`.
  Term Operand(const Instruction& instruction);

  // For a run that ends as its function does, with `words` on top of the return address. Empty if
  // that is not where a caller left it.
  std::optional<Exit> ExitAtEnd(int64_t words);
  // For a run from a function's entry: how to leave the frame that it has made so far.
  std::optional<Rule> RuleSinceEntry() const;

 private:
  struct Store {
    Term address;
    Term value;
  };

  Term Unknown() { return Term::Of(next_origin_++); }
  Term AddressOf(const Instruction& instruction);
  Term Load(const Term& address);
  void Write(const Term& address, const Term& value);
  void SetOperand(const Instruction& instruction, const Term& value);
  void Push(Term value);
  Term Pop();
  void ApplyArithmetic(const Instruction& instruction);

  std::array<Term, kProgramCounter> registers_;
  // When it is full, later ones are dropped: registers are saved first.
  std::array<Store, 40> stores_;
  size_t store_count_ = 0;
  uint32_t next_origin_ = kRegisterCount;
};

}  // namespace profrt

#endif  // PROFRT_RUNTIME_ARCH_X86_64_STACK_EFFECTS_H_
