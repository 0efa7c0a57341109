// Entry points that look at a call and may then pass it on by a jump, so that its target finds the
// caller's own return address and stack.
//
// Signal safety: as that of the function that decides.
#ifndef PROFRT_RUNTIME_ARCH_DETOUR_H_
#define PROFRT_RUNTIME_ARCH_DETOUR_H_

#include <array>
#include <cstddef>
#include <cstdint>

namespace profrt::hooks {

// The first that a call has in registers. None may be a floating-point one.
using Arguments = std::array<uint64_t, 6>;

// Also for the later ones.
uint64_t ArgumentAt(const Arguments& arguments, size_t index);

inline uint64_t SeventhArgument(const Arguments& arguments) { return ArgumentAt(arguments, 6); }

// For any function of integers and pointers.
inline int64_t Call(uintptr_t function, const Arguments& arguments) {
  using Word = uint64_t;
  const auto [a, b, c, d, e, f] = arguments;
  return reinterpret_cast<int64_t (*)(Word, Word, Word, Word, Word, Word)>(function)(a, b, c, d, e,
                                                                                     f);
}

// What becomes of the call.
struct Detour {
  static Detour Return(int64_t result) { return {result, 0}; }
  static Detour JumpTo(uintptr_t target) { return {0, target}; }
  template <typename Function>
  static Detour JumpTo(Function* target) {
    return JumpTo(reinterpret_cast<uintptr_t>(target));
  }

  int64_t result;
  uintptr_t target;
};

// Nameless entry points, whose calls go to ProfrtDecideNumbered.
#define PROFRT_NUMBERED_DETOURS 2560
extern "C" Detour ProfrtDecideNumbered(const Arguments& arguments, size_t number);
uintptr_t NumberedDetour(size_t number);

}  // namespace profrt::hooks

// PROFRT_DETOUR(name, decide) exports `name`, whose calls go to
// `extern "C" Detour decide(const Arguments&)`.
#if defined(__x86_64__)
#include "runtime/arch/x86_64/detour.h"
#elif defined(__aarch64__)
#include "runtime/arch/arm64/detour.h"
#endif

#endif  // PROFRT_RUNTIME_ARCH_DETOUR_H_
