// Entry points that look at a call and may then pass it on by a jump, so that its target finds the
// caller's own return address and stack.
//
// Signal safety: as that of the function that decides.
#ifndef PROFRT_HOOKS_DETOUR_X86_64_H_
#define PROFRT_HOOKS_DETOUR_X86_64_H_

#include <array>
#include <cstddef>
#include <cstdint>

namespace profrt::hooks {

// Those that a call has in registers. None may be a floating-point one.
using Arguments = std::array<uint64_t, 6>;

// Also for those on the stack. rax and the return address lie between.
inline uint64_t ArgumentAt(const Arguments& arguments, size_t index) {
  const auto* const words =
      reinterpret_cast<const uint64_t*>(reinterpret_cast<uintptr_t>(&arguments));
  return words[index < arguments.size() ? index : index + 2];
}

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

// Exports `name`, whose calls go to `extern "C" Detour decide(const Arguments&)`.
#define PROFRT_DETOUR(name, decide)                                                          \
  asm(".pushsection .text\n.p2align 4\n.globl " #name "\n.type " #name ", @function\n" #name \
      ":\n.cfi_startproc\nendbr64\nlea " #decide                                             \
      "(%rip), %r10\njmp ProfrtDetour\n.cfi_endproc\n.size " #name ", . - " #name "\n.popsection")

// Nameless entry points, whose calls go to ProfrtDecideNumbered.
#define PROFRT_NUMBERED_DETOURS 2560
extern "C" Detour ProfrtDecideNumbered(const Arguments& arguments, size_t number);
uintptr_t NumberedDetour(size_t number);

}  // namespace profrt::hooks

#endif  // PROFRT_HOOKS_DETOUR_X86_64_H_
