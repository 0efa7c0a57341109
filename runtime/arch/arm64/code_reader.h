// Decodes A64 code, and knows the sequences that compilers and linkers make.
//
// Signal safety: every method may be called in a handler or a fresh child.
#ifndef PROFRT_RUNTIME_ARCH_ARM64_CODE_READER_H_
#define PROFRT_RUNTIME_ARCH_ARM64_CODE_READER_H_

#include <cstddef>
#include <cstdint>
#include <optional>

#include "runtime/arch/arm64/instruction.h"

namespace profrt {

// In bytes.
inline constexpr size_t kShortestCall = kInstructionSize;
inline constexpr size_t kLongestCall = kInstructionSize;

class CodeReader : public CodeBytes {
 public:
  // Empty if it cannot be read or decoded, or if this reader is spent. A jump or a call to an
  // address that was computed just before, as in a linker's veneer, has the flow of a direct one.
  // The system call that ends a thread has that of a trap.
  std::optional<Instruction> At(uintptr_t address);

  // Whether what is at `address` may be padding or the start of a function, so that a call just
  // before it may be one that never returns.
  bool MayLieBetweenFunctions(uintptr_t address);
  // Whether it is the last jump of a PLT's header, made with two words on the stack.
  bool EntersLazyBinding(const Instruction& jump);
  // libc describes all of its clone.
  static bool IsAfterClone(uintptr_t /*pc*/) { return false; }
  // The nearest instruction before `pc` that points the frame pointer at the stack, if there is one
  // within a few thousand.
  std::optional<uintptr_t> FindFrameSetup(uintptr_t pc);
  // Whether `pc` is just before a frame record is set up, or just after it was given up. The link
  // register and the frame pointer are then as the caller left them.
  bool IsOutsideRecord(uintptr_t pc);

 private:
  Instruction Raw(uintptr_t address) { return {address, static_cast<uint32_t>(Word(address))}; }
  void FindDestination(Instruction& indirect);
};

}  // namespace profrt

#endif  // PROFRT_RUNTIME_ARCH_ARM64_CODE_READER_H_
