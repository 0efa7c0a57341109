#include "runtime/libc/thread_locals.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>

#include "runtime/arch/processor.h"
#include "runtime/libc/link_maps.h"

namespace profrt::libc {
namespace {

// In the private part of a link_map, the sizes and the alignment of its variables are followed by
// these, in glibc after one more word.
struct Placement {
  intptr_t distance;  // From the thread pointer. Not positive if it is not the same in all threads.
  intptr_t id;
};
constinit std::atomic<size_t> placement_offset = 0;

// 0 if there is no such field. This library has variables, so its own map shows where it is.
size_t FindPlacementOffset() {
  const std::span<const Elf64_Phdr> headers = HeadersOf(*OwnMap());
  const auto own = std::ranges::find(headers, uint32_t{PT_TLS}, &Elf64_Phdr::p_type);
  using Sizes = std::array<uint64_t, 3>;
  for (size_t offset = sizeof(link_map); offset < kPrivateFieldsEnd; offset += sizeof(uintptr_t)) {
    if (PrivateFieldAt<Sizes>(OwnMap(), offset) == Sizes{own->p_filesz, own->p_memsz, own->p_align})
      return offset + sizeof(Sizes) + (IsLoaderMusls() ? 0 : sizeof(uintptr_t));
  }
  return 0;
}

// An entry of glibc's table of blocks. The one before the first holds the table's length.
struct Block {
  intptr_t address;
  void* allocation;
};
constexpr intptr_t kUnallocated = -1;

}  // namespace

uintptr_t FindThreadLocals(const link_map& module, pthread_t thread) {
  if (placement_offset == 0) placement_offset = FindPlacementOffset();
  if (placement_offset == 0) return 0;
  const auto [distance, id] = PrivateFieldAt<Placement>(&module, placement_offset);
  if (id <= 0) return 0;

  const uintptr_t pointer =
      ThreadPointer() + std::bit_cast<uintptr_t>(thread) - std::bit_cast<uintptr_t>(pthread_self());
  const auto* const words = reinterpret_cast<const uintptr_t*>(pointer);
  if (IsLoaderMusls()) {
    // Every thread has every block, listed after their number.
    const auto* const blocks =
        reinterpret_cast<const intptr_t*>(words[kAreThreadLocalsAbovePointer ? -1 : 1]);
    return id <= blocks[0] ? blocks[id] : 0;
  }
  // Such a block may be in use although the thread's table does not list it.
  if (distance > 0) return kAreThreadLocalsAbovePointer ? pointer + distance : pointer - distance;
  const auto* const blocks =
      reinterpret_cast<const Block*>(words[kAreThreadLocalsAbovePointer ? 0 : 1]);
  if (blocks == nullptr || id > blocks[-1].address) return 0;
  return blocks[id].address != kUnallocated ? blocks[id].address : 0;
}

}  // namespace profrt::libc
