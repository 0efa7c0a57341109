// Values that instructions compute, in terms of the registers and the stack before they ran.
//
// Signal safety: everything here may be called in a handler or a fresh child.
#ifndef PROFRT_RUNTIME_ARCH_TERM_H_
#define PROFRT_RUNTIME_ARCH_TERM_H_

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>

#include "runtime/arch/registers.h"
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

// The registers and the stack as a run of instructions leaves them. A processor's StackEffects adds
// what each instruction does.
class TermMachine {
 public:
  TermMachine();

  // For a run that starts with the frame pointer known to be so far above the stack pointer. A
  // slot can then be written through one and read through the other.
  void TieFramePointer(int32_t distance);

 protected:
  struct Store {
    Term address;
    Term value;
  };

  Term Unknown() { return Term::Of(next_origin_++); }
  Term Load(const Term& address);
  void Write(const Term& address, const Term& value);
  std::span<const Store> stores() const { return std::span(stores_).first(store_count_); }

  std::array<Term, kProgramCounter> registers_;

 private:
  // When it is full, later ones are dropped: registers are saved first.
  std::array<Store, 40> stores_;
  size_t store_count_ = 0;
  uint32_t next_origin_ = kRegisterCount;
};

}  // namespace profrt

#endif  // PROFRT_RUNTIME_ARCH_TERM_H_
