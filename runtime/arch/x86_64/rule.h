// How to leave one frame, in 40 bits. Nearly every frame that a compiler makes fits.
//
// Signal safety: everything here may be called in a handler or a fresh child.
#ifndef PROFRT_RUNTIME_ARCH_X86_64_RULE_H_
#define PROFRT_RUNTIME_ARCH_X86_64_RULE_H_

#include <array>
#include <cstdint>
#include <optional>

#include "runtime/arch/registers.h"
#include "runtime/arch/rule_kind.h"
#include "runtime/unwind/eh_frame.h"
#include "runtime/unwind/memory.h"

namespace profrt {

struct Frame {
  static Frame At(uintptr_t pc, uintptr_t sp, uintptr_t fp, const Registers&) {
    return {pc, sp, fp};
  }

  uintptr_t pc;  // Inside the instruction that is executing or calling.
  uintptr_t sp;
  uintptr_t fp;
};

class Rule : public RuleKinds {
 public:
  // A plain one says where each callee-saved register is. The return address is below the CFA.
  static constexpr bool kHasAllRegisters = true;
  static constexpr int64_t kMaxSavedBelow = 8 * sizeof(uintptr_t);

  constexpr Rule(Kind kind) : bits_(kind) {}  // NOLINT(google-explicit-constructor)
  static constexpr Rule FromBits(uint64_t bits) {
    return Rule(bits & ((uint64_t{1} << kBits) - 1), 0);
  }
  static Rule Of(const FrameRow& row, bool is_signal_frame);

  // `slots` has three bits for each of kCalleeSaved.
  static constexpr Rule Plain(Kind kind, uint64_t cfa_offset, uint64_t slots) {
    return FromBits(kind | cfa_offset | slots << kSlotShift);
  }

  constexpr bool operator==(const Rule&) const = default;
  constexpr uint64_t bits() const { return bits_; }
  constexpr Kind kind() const { return static_cast<Kind>(bits_ & 7); }
  constexpr uintptr_t cfa_offset() const { return bits_ & kMaxOffset; }
  // Whether kCalleeSaved[i] is saved, and how far below the CFA; if it is not, the return address
  // is.
  constexpr bool saves(size_t i) const { return slot(i) != 0; }
  constexpr uintptr_t saved_below(size_t i) const { return (slot(i) + 1) * sizeof(uintptr_t); }

  // For a plain rule. False if the caller's frame cannot be read, or is not above this one.
  [[gnu::always_inline]] bool Step(Memory& memory, Frame& frame) const {
    uintptr_t cfa = frame.sp + cfa_offset();
    if (kind() == Rule::kFromFramePointer) [[unlikely]]
      cfa = frame.fp + cfa_offset();
    const uintptr_t return_slot = cfa - sizeof(uintptr_t);
    const uintptr_t fp_slot = cfa - saved_below(0);
    if (cfa <= frame.sp || !memory.CanRead(fp_slot, return_slot)) [[unlikely]]
      return false;
    // Whether a frame saves it cannot be predicted, so this selects and does not branch.
    const uintptr_t fp = frame.fp ^ ((frame.fp ^ Memory::At(fp_slot)) & -uintptr_t{saves(0)});
    frame = {Memory::At(return_slot) - 1, cfa, fp};
    return true;
  }

 private:
  static constexpr int kSlotShift = 22;
  static constexpr uint64_t kMaxOffset = (1 << kSlotShift) - 8;

  constexpr Rule(uint64_t bits, int) : bits_(bits) {}
  constexpr uintptr_t slot(size_t i) const { return bits_ >> (kSlotShift + 3 * i) & 7; }

  uint64_t bits_;
};

// The frame that `push rbp; mov rbp, rsp` builds.
inline constexpr Rule kFramePointerRule = Rule::Plain(Rule::kFromFramePointer, 16, 1);

// The same for a frame with no table, whose code was read. It is true only of the frame pointer: to
// differ from any table's rule, it puts a second register in the same slot.
inline constexpr Rule kInferredRecordRule = Rule::Plain(Rule::kFromFramePointer, 16, 1 | 1 << 3);

// Sets those that a plain rule says are saved.
void RecoverCalleeSaved(Rule rule, uintptr_t cfa, Memory& memory, Registers& registers);

// Sets a bit for each of 64 steps of an aligned stack from `begin`, or fewer up to `end`, whose
// return address slot may hold an address in one of `ranges`. Only the low halves are compared.
uint64_t FindLikelyReturnAddresses(uintptr_t begin, uintptr_t end,
                                   const std::array<AddressRange, 2>& ranges);

// Whether `pc` is in the code that returns from a signal, for a libc that does not describe it.
bool IsBareSignalReturn(uintptr_t pc, AddressRange code);
std::optional<Registers> LeaveBareSignalReturn(uintptr_t sp, Memory& memory);

// The address that makecontext leaves at the bottom of a stack. Not for a handler.
uintptr_t FindFiberExit();

// Whether `code` starts with what Boost.Context leaves there instead, as it does for PHP's Fibers.
bool IsBoostFiberExit(Bytes code);

}  // namespace profrt

#endif  // PROFRT_RUNTIME_ARCH_X86_64_RULE_H_
