// Reads machine code at addresses that may be junk, asking the kernel about each page first.
//
// Signal safety: everything here may be called in a handler or a fresh child.
#ifndef PROFRT_RUNTIME_ARCH_CODE_BYTES_H_
#define PROFRT_RUNTIME_ARCH_CODE_BYTES_H_

#include <array>
#include <cstdint>

#include "runtime/base/address_range.h"
#include "runtime/unwind/memory.h"

namespace profrt {

// Where control goes after an instruction.
enum class InstructionFlow : uint8_t {
  kNext,
  kBranch,
  kJump,
  kCall,
  kIndirectJump,
  kIndirectCall,
  kReturn,
  kTrap,
};

// Lasts for one stack, and bounds the work that is done for it. A processor's CodeReader decodes
// what it reads.
class CodeBytes {
 public:
  // Bytes that cannot be read are 0.
  uint64_t Word(uintptr_t address) {
    const bool is_trusted = trusted_.Contains(address) && trusted_.Contains(address + 7);
    return is_trusted ? Memory::At(address) : ProbedWord(address);
  }
  bool CanRead(uintptr_t address) { return trusted_.Contains(address) || Probe(address); }
  // For code of a loaded file, about which the kernel need not be asked.
  void Trust(AddressRange code) { trusted_ = code; }
  bool is_spent() const { return instructions_left_ == 0; }

 protected:
  // Counts one more instruction. False if there may be no more, or if it cannot be read.
  bool MayDecode(uintptr_t address) {
    if (is_spent() || !CanRead(address)) return false;
    --instructions_left_;
    return true;
  }

 private:
  bool Probe(uintptr_t address);
  uint64_t ProbedWord(uintptr_t address);
  uint64_t WordInPage(uintptr_t address);

  AddressRange trusted_;
  std::array<uintptr_t, 8> readable_pages_ = {};
  uint32_t instructions_left_ = 1 << 15;
};

}  // namespace profrt

#endif  // PROFRT_RUNTIME_ARCH_CODE_BYTES_H_
