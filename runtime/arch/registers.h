// The registers that unwinding needs, by their DWARF numbers.
//
// Signal safety: everything here may be called in a handler or a fresh child.
#ifndef PROFRT_RUNTIME_ARCH_REGISTERS_H_
#define PROFRT_RUNTIME_ARCH_REGISTERS_H_

#include <ucontext.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <type_traits>

#include "runtime/arch/processor.h"

namespace profrt {

// A bit for each.
using RegisterMask = std::conditional_t<kRegisterCount <= 32, uint32_t, uint64_t>;

class Registers {
 public:
  static Registers Of(const ucontext_t& context) {
    Registers registers;
    // Unrolled, it is plain moves, where the loop took a twentieth of a warm sample.
#pragma GCC unroll 64
    for (size_t i = 0; i < kRegisterCount; ++i) registers.Set(i, RegisterOf(context, i));
    return registers;
  }

  std::optional<uintptr_t> Get(uint64_t number) const {
    if (number >= kRegisterCount || (known_ >> number & 1) == 0) return std::nullopt;
    return values_[number];
  }
  void Set(size_t number, uintptr_t value) {
    values_[number] = value;
    known_ |= RegisterMask{1} << number;
  }
  void Forget(size_t number) { known_ &= ~(RegisterMask{1} << number); }
  void KeepOnly(RegisterMask mask) { known_ &= mask; }
  // Takes from `other` those that are not known.
  void FillFrom(const Registers& other) {
    for (size_t i = 0; i < kRegisterCount; ++i) {
      if (!Get(i) && other.Get(i)) Set(i, other.values_[i]);
    }
  }

 private:
  std::array<uintptr_t, kRegisterCount> values_ = {};
  RegisterMask known_ = 0;
};

inline constexpr RegisterMask kCalleeSavedMask = [] {
  RegisterMask mask = 0;
  for (const uint8_t number : kCalleeSaved) mask |= RegisterMask{1} << number;
  return mask;
}();

}  // namespace profrt

#endif  // PROFRT_RUNTIME_ARCH_REGISTERS_H_
