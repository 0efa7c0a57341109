// Reads machine code at addresses that may be junk, asking the kernel about each page first.
//
// Signal safety: every method may be called in a handler or a fresh child.
#ifndef PROFRT_RUNTIME_ARCH_X86_64_CODE_READER_H_
#define PROFRT_RUNTIME_ARCH_X86_64_CODE_READER_H_

#include <array>
#include <cstdint>
#include <optional>

#include "runtime/arch/x86_64/instruction.h"
#include "runtime/base/address_range.h"

namespace profrt {

// In bytes.
inline constexpr size_t kShortestCall = 2;
inline constexpr size_t kLongestCall = 8;

// Lasts for one stack, and bounds the work that is done for it.
class CodeReader {
 public:
  // Empty if it cannot be read or decoded, or if this reader is spent. A retpoline's call, which
  // never returns, has the flow of a jump.
  std::optional<Instruction> At(uintptr_t address);
  // Bytes that cannot be read are 0.
  uint64_t Word(uintptr_t address);
  bool CanRead(uintptr_t address);
  // For code of a loaded file, about which the kernel need not be asked.
  void Trust(AddressRange code) { trusted_ = code; }
  bool is_spent() const { return instructions_left_ == 0; }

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
  };
  // The nearest before `pc`, which may be another function's.
  std::optional<Prologue> FindPrologue(uintptr_t pc);
  // Where the call before `return_address` goes, if it looks like a direct one.
  std::optional<uintptr_t> DirectCallBefore(uintptr_t return_address);

 private:
  uint64_t WordInPage(uintptr_t address);

  AddressRange trusted_;
  std::array<uintptr_t, 8> readable_pages_ = {};
  uint32_t instructions_left_ = 1 << 15;
};

}  // namespace profrt

#endif  // PROFRT_RUNTIME_ARCH_X86_64_CODE_READER_H_
