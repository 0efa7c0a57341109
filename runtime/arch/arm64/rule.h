// How to leave one frame, in 40 bits. Nearly every frame that a compiler makes fits.
//
// Signal safety: everything here may be called in a handler or a fresh child.
#ifndef PROFRT_RUNTIME_ARCH_ARM64_RULE_H_
#define PROFRT_RUNTIME_ARCH_ARM64_RULE_H_

#include <array>
#include <cstdint>
#include <optional>

#include "runtime/arch/registers.h"
#include "runtime/arch/rule_kind.h"
#include "runtime/unwind/eh_frame.h"
#include "runtime/unwind/memory.h"

namespace profrt {

struct Frame {
  static Frame At(uintptr_t pc, uintptr_t sp, uintptr_t fp, const Registers& registers) {
    // A caller's address is within its call, and that call has changed the link register.
    const bool was_interrupted = pc % kInstructionSize == 0;
    return {pc, sp, fp, was_interrupted ? registers.Get(kLinkRegister).value_or(0) : 0};
  }

  uintptr_t pc;  // Inside the instruction that is executing or calling.
  uintptr_t sp;
  uintptr_t fp;
  uintptr_t link = 0;  // 0 unless the frame was interrupted.
};

class Rule : public RuleKinds {
 public:
  // A plain one knows only of the return address and the frame pointer.
  static constexpr bool kHasAllRegisters = false;

  constexpr Rule(Kind kind) : bits_(kind) {}  // NOLINT(google-explicit-constructor)
  static constexpr Rule FromBits(uint64_t bits) {
    return Rule(bits & ((uint64_t{1} << kBits) - 1), 0);
  }
  static Rule Of(const FrameRow& row, bool is_signal_frame);

  // `saved` is what Saved() gives, or 0 if the return address is still in the link register.
  static constexpr Rule Plain(Kind kind, uint64_t cfa_offset, uint64_t saved) {
    return FromBits(kind | cfa_offset | saved);
  }
  // In a record, the frame pointer lies just below the return address.
  static constexpr uint64_t Saved(uint64_t return_address_below, bool is_in_record) {
    return return_address_below / sizeof(uintptr_t) << kBelowShift | (is_in_record ? kRecord : 0);
  }
  // Sets apart a rule that no table gave.
  static constexpr uint64_t kInferred = uint64_t{1} << (kBits - 1);

  constexpr bool operator==(const Rule&) const = default;
  constexpr uint64_t bits() const { return bits_; }
  constexpr Kind kind() const { return static_cast<Kind>(bits_ & 7); }
  constexpr uintptr_t cfa_offset() const { return bits_ & kMaxOffset; }
  constexpr bool has_record() const { return (bits_ & kRecord) != 0; }
  // How far below the CFA it is, if there is one.
  constexpr uintptr_t record_below() const { return return_below() + sizeof(uintptr_t); }
  // Whether kCalleeSaved[i] is known to be saved.
  constexpr bool saves(size_t i) const { return i == 0 && has_record(); }

  // For a plain rule. False if the caller's frame cannot be read, or is not above this one.
  [[gnu::always_inline]] bool Step(Memory& memory, Frame& frame) const {
    const uintptr_t cfa = (kind() == kFromFramePointer ? frame.fp : frame.sp) + cfa_offset();
    if (return_below() == 0) {
      if (frame.link == 0 || cfa < frame.sp) return false;
      frame = {WithoutSignature(frame.link) - 1, cfa, frame.fp};
      return true;
    }
    const uintptr_t return_slot = cfa - return_below();
    const uintptr_t fp_slot = has_record() ? cfa - record_below() : return_slot;
    if (cfa <= frame.sp || !memory.CanRead(fp_slot) || !memory.CanRead(return_slot)) [[unlikely]]
      return false;
    frame = {WithoutSignature(Memory::At(return_slot)) - 1, cfa,
             has_record() ? Memory::At(fp_slot) : frame.fp};
    return true;
  }

 private:
  static constexpr int kBelowShift = 22;
  static constexpr uint64_t kMaxOffset = (1 << kBelowShift) - 8;
  static constexpr uint64_t kMaxWordsBelow = (1 << 16) - 1;
  static constexpr uint64_t kRecord = uint64_t{1} << (kBits - 2);

  constexpr Rule(uint64_t bits, int) : bits_(bits) {}
  constexpr uintptr_t return_below() const {
    return (bits_ >> kBelowShift & kMaxWordsBelow) * sizeof(uintptr_t);
  }

  uint64_t bits_;
};

// A frame with its record at the top, where Clang and most JITs put it. GCC puts it at the bottom.
inline constexpr Rule kFramePointerRule =
    Rule::Plain(Rule::kFromFramePointer, 16, Rule::Saved(8, true));

// The same for a frame with no table, whose code was read.
inline constexpr Rule kInferredRecordRule =
    Rule::FromBits(kFramePointerRule.bits() | Rule::kInferred);

// Step() has done all that a plain rule allows.
inline void RecoverCalleeSaved(Rule, uintptr_t /*cfa*/, Memory&, Registers&) {}

// Sets a bit for each of 64 steps of an aligned stack from `begin`, or fewer up to `end`, whose
// return address slot may hold an address in one of `ranges`. Only the low halves are compared.
uint64_t FindLikelyReturnAddresses(uintptr_t begin, uintptr_t end,
                                   const std::array<AddressRange, 2>& ranges);

// Whether the frame at `pc` in `code` returns from a signal. The vDSO, musl and this library each
// have such code. It has no description, or under an old kernel one that loses the interrupted
// frame.
bool IsBareSignalReturn(uintptr_t pc, AddressRange code);
// The registers that the signal interrupted.
std::optional<Registers> LeaveBareSignalReturn(uintptr_t sp, Memory& memory);

// The address that makecontext leaves at the bottom of a stack. Not for a handler.
uintptr_t FindFiberExit();

// Whether `code` starts with what Boost.Context leaves there instead, as it does for PHP's Fibers.
bool IsBoostFiberExit(Bytes code);

}  // namespace profrt

#endif  // PROFRT_RUNTIME_ARCH_ARM64_RULE_H_
