// Reads the interrupted thread's memory with no risk of a fault.
//
// Signal safety: every method may be called in a handler or a fresh child.
#ifndef PROFRT_RUNTIME_UNWIND_MEMORY_H_
#define PROFRT_RUNTIME_UNWIND_MEMORY_H_

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <optional>

#include "runtime/arch/registers.h"
#include "runtime/base/address_range.h"
#include "runtime/base/syscall.h"

namespace profrt {

// The live part of the thread's own stack is read freely. Any other page is put to the kernel
// first.
class Memory {
 public:
  explicit Memory(AddressRange stack) : stack_(stack) {}

  // The frames from `sp` up are live.
  void EnterStack(uintptr_t sp) {
    if (is_guessing_ || !stack_.Contains(sp)) return;
    Allow(sp - stack_.begin < kRedZone ? stack_.begin : sp - kRedZone, stack_.end);
  }

  // Addresses may be junk from now on, and a host may have protected pages within its stack. Only
  // that of a live frame at `sp` is still taken on trust.
  void StartGuessing(uintptr_t sp) {
    if (is_guessing_) return;
    is_guessing_ = true;
    const AddressRange page = sp % PageSize() != 0 ? KnownPart(sp, PageSize()) : AddressRange{};
    Allow(page.begin, page.end);
  }

  bool CanRead(uintptr_t address) { return word_starts_.Contains(address) || Probe(address); }

  // For two words, of which `low` is at most kRedZone below `high`.
  bool CanRead(uintptr_t low, uintptr_t high) {
    if (high - roomy_begin_ < roomy_size_) [[likely]]
      return true;
    return CanRead(low) && CanRead(high);
  }

  // Only where CanRead(). Stack slots are poisoned as far as a sanitizer knows.
  [[gnu::no_sanitize_address]] static uintptr_t At(uintptr_t address) {
    using Unaligned [[gnu::aligned(1), gnu::may_alias]] = uintptr_t;
    return *reinterpret_cast<const Unaligned*>(address);
  }

  std::optional<uintptr_t> Read(uintptr_t address) {
    return CanRead(address) ? std::optional(At(address)) : std::nullopt;
  }

  // Up to `size` bytes from `address` that lie in one page, if they can be read without asking.
  AddressRange KnownPart(uintptr_t address, size_t size) const {
    if (!word_starts_.Contains(address)) return {};
    return {address,
            std::min({address + size, (address | (PageSize() - 1)) + 1, word_starts_.end})};
  }

 private:
  void Allow(uintptr_t begin, uintptr_t end) {
    word_starts_ = end - begin < sizeof(uintptr_t)
                       ? AddressRange{}
                       : AddressRange{begin, end - sizeof(uintptr_t) + 1};
    roomy_begin_ = word_starts_.begin + kRedZone;
    roomy_size_ = word_starts_.end > roomy_begin_ ? word_starts_.end - roomy_begin_ : 0;
  }

  [[gnu::noinline]] bool Probe(uintptr_t address) {
    const uintptr_t first = address & -PageSize();
    const uintptr_t last = (address + sizeof(uintptr_t) - 1) & -PageSize();
    if (ProbePage(first) != Readability::kReadable ||
        (last != first && ProbePage(last) != Readability::kReadable)) {
      return false;
    }
    // One stray read must not cost the thread's own stack its fast path.
    if (word_starts_.end + sizeof(uintptr_t) - 1 != stack_.end) Allow(first, last + PageSize());
    return true;
  }

  AddressRange stack_;
  AddressRange word_starts_;
  // The part of that which has kRedZone more below it.
  uintptr_t roomy_begin_ = 0;
  uintptr_t roomy_size_ = 0;
  bool is_guessing_ = false;
};

}  // namespace profrt

#endif  // PROFRT_RUNTIME_UNWIND_MEMORY_H_
