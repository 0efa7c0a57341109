// Decodes x86-64 code, and knows the sequences that compilers and linkers make.
//
// Signal safety: every method may be called in a handler or a fresh child.
#ifndef PROFRT_RUNTIME_ARCH_X86_64_CODE_READER_H_
#define PROFRT_RUNTIME_ARCH_X86_64_CODE_READER_H_

#include <cstdint>
#include <optional>

#include "runtime/arch/x86_64/instruction.h"

namespace profrt {

// In bytes.
inline constexpr size_t kShortestCall = 2;
inline constexpr size_t kLongestCall = 8;

class CodeReader : public CodeBytes {
 public:
  // Empty if it cannot be read or decoded, or if this reader is spent. A retpoline's call, which
  // never returns, has the flow of a jump.
  std::optional<Instruction> At(uintptr_t address);

  // Whether what is at `address` may be padding or the start of a function, so that a call just
  // before it may be one that never returns.
  bool MayLieBetweenFunctions(uintptr_t address);
  // Whether it is the last jump of a PLT's header, made with two words above the return address.
  bool EntersLazyBinding(const Instruction& jump);
  // Whether `pc` is just after the system call in glibc's clone, where its description has ended.
  bool IsAfterClone(uintptr_t pc);
  // The nearest `mov %rsp, %rbp` before `pc`, if there is one within a few pages.
  std::optional<uintptr_t> FindFrameSetup(uintptr_t pc);

  // The usual start of a function that keeps a frame record: it sets the frame pointer, saves
  // registers and makes room.
  struct Prologue {
    uintptr_t entry;
    uintptr_t frame_size;  // From the frame pointer down to the stack pointer.
    uint8_t pushes;        // Besides that of the frame pointer.
    uintptr_t first_push;
  };
  // The nearest before `pc`, which may be another function's.
  std::optional<Prologue> FindPrologue(uintptr_t pc);
  // Whether an epilogue that pops what it pushed comes after `pc`, ahead of any other prologue.
  bool IsMirroredAfter(const Prologue& prologue, uintptr_t pc);
  // Where the call before `return_address` goes, if it looks like a direct one.
  std::optional<uintptr_t> DirectCallBefore(uintptr_t return_address);

 private:
  bool IsMirror(const Prologue& prologue, uintptr_t last_pop);
};

}  // namespace profrt

#endif  // PROFRT_RUNTIME_ARCH_X86_64_CODE_READER_H_
