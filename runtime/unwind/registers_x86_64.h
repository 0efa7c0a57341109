// The registers that unwinding needs, by their DWARF numbers in the System V x86-64 ABI.
//
// Signal safety: everything here may be called in a handler or a fresh child.
#ifndef PROFRT_RUNTIME_UNWIND_REGISTERS_X86_64_H_
#define PROFRT_RUNTIME_UNWIND_REGISTERS_X86_64_H_

#include <ucontext.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>

namespace profrt {

inline constexpr size_t kRax = 0;
inline constexpr size_t kFramePointer = 6;
inline constexpr size_t kStackPointer = 7;
inline constexpr size_t kProgramCounter = 16;  // Also the column of the return address.
inline constexpr size_t kRegisterCount = 17;

// The frame pointer comes first.
inline constexpr std::array<uint8_t, 6> kCalleeSaved = {kFramePointer, 3, 12, 13, 14, 15};

inline constexpr uintptr_t kStackAlignment = 16;

// Code may use this much below the stack pointer, and signals leave it alone.
inline constexpr uintptr_t kRedZone = 128;

class Registers {
 public:
  static Registers Of(const ucontext_t& context) {
    constexpr std::array<uint8_t, kRegisterCount> kSlots = {
        REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI, REG_RBP, REG_RSP, REG_R8,
        REG_R9,  REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15, REG_RIP};
    Registers registers;
    for (size_t i = 0; i < kRegisterCount; ++i)
      registers.Set(i, context.uc_mcontext.gregs[kSlots[i]]);
    return registers;
  }

  std::optional<uintptr_t> Get(uint64_t number) const {
    if (number >= kRegisterCount || (known_ >> number & 1) == 0) return std::nullopt;
    return values_[number];
  }
  void Set(size_t number, uintptr_t value) {
    values_[number] = value;
    known_ |= 1U << number;
  }
  void Forget(size_t number) { known_ &= ~(1U << number); }
  void KeepOnly(uint32_t mask) { known_ &= mask; }
  // Takes from `other` those that are not known.
  void FillFrom(const Registers& other) {
    for (size_t i = 0; i < kRegisterCount; ++i) {
      if (!Get(i) && other.Get(i)) Set(i, other.values_[i]);
    }
  }

 private:
  std::array<uintptr_t, kRegisterCount> values_ = {};
  uint32_t known_ = 0;
};

inline ucontext_t ContextAt(uintptr_t pc, uintptr_t sp, uintptr_t fp) {
  ucontext_t context = {};
  context.uc_mcontext.gregs[REG_RIP] = static_cast<greg_t>(pc);
  context.uc_mcontext.gregs[REG_RSP] = static_cast<greg_t>(sp);
  context.uc_mcontext.gregs[REG_RBP] = static_cast<greg_t>(fp);
  return context;
}

// The context at the first instruction of `function`, had it been called in place of the function
// whose __builtin_frame_address(0) is `frame`.
inline ucontext_t ContextAtEntry(uintptr_t function, const void* frame) {
  const auto* const saved_fp = static_cast<const uintptr_t*>(frame);
  return ContextAt(function, reinterpret_cast<uintptr_t>(saved_fp + 1), *saved_fp);
}

inline constexpr uint32_t kCalleeSavedMask = [] {
  uint32_t mask = 0;
  for (const uint8_t number : kCalleeSaved) mask |= 1U << number;
  return mask;
}();

}  // namespace profrt

#endif  // PROFRT_RUNTIME_UNWIND_REGISTERS_X86_64_H_
