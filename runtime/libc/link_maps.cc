#include "runtime/libc/link_maps.h"

#include <atomic>
#include <span>

#include "runtime/base/placement.h"
#include "runtime/libc/loaded_elf.h"

// Each loader has one of the first two. Being weak, they need not name it as a dependency.
[[gnu::weak, gnu::visibility("default")]] extern const r_debug* musl_state asm("_dl_debug_addr");
[[gnu::weak, gnu::visibility("default")]] extern const r_debug glibc_state asm("_r_debug");
[[gnu::visibility("hidden")]] extern const Elf64_Dyn own_dynamic_section asm("_DYNAMIC");

namespace profrt::libc {
namespace {

// Read before they are written, which on a page of their own would be two faults.
PROFRT_CHILD_PAGE constinit std::atomic<const link_map*> own_map = nullptr;
PROFRT_CHILD_PAGE constinit std::atomic<const link_map*> libc_map = nullptr;
constinit std::atomic<size_t> range_offset = 0;

// Of a library whose ELF header is mapped at `start`.
size_t MappedSize(uintptr_t start) {
  const auto& header = *reinterpret_cast<const Elf64_Ehdr*>(start);
  size_t size = 0;
  for (const Elf64_Phdr& segment :
       std::span(reinterpret_cast<const Elf64_Phdr*>(start + header.e_phoff), header.e_phnum)) {
    if (segment.p_type == PT_LOAD) size = segment.p_vaddr + segment.p_memsz;
  }
  return size;
}

// The start of the mapping is followed by its end in glibc, and by its size in musl.
AddressRange RangeAt(const link_map* map, size_t offset) {
  const auto range = PrivateFieldAt<AddressRange>(map, offset);
  if (!IsLoaderMusls()) return range;
  // Where the size of a page varies, as on arm64, musl rounds its own size before it knows that of
  // a page, and gets 0.
  const bool lacks_size = range.end == 0 && range.begin != 0 && range.begin == map->l_addr;
  return {range.begin, range.begin + (lacks_size ? MappedSize(range.begin) : range.end)};
}

// 0 if there is no such field.
size_t FindRangeOffset() {
  constexpr size_t kMaxLibcSize = 1 << 26;
  const link_map* const libc = LibcFrom(ProgramMap());
  for (size_t offset = sizeof(link_map); offset < kPrivateFieldsEnd; offset += sizeof(uintptr_t)) {
    const AddressRange range = RangeAt(libc, offset);
    if (range.begin == libc->l_addr && range.end - range.begin < kMaxLibcSize &&
        range.Contains(reinterpret_cast<uintptr_t>(libc->l_ld))) {
      return offset;
    }
  }
  return 0;
}

const link_map* FindOwnMap() {
  for (const link_map* map = ProgramMap(); map != nullptr; map = map->l_next) {
    if (map->l_ld == &own_dynamic_section) return map;
  }
  return MapContaining(&own_dynamic_section);
}

}  // namespace

bool IsLoaderMusls() { return &musl_state != nullptr; }
const r_debug& LoaderState() { return IsLoaderMusls() ? *musl_state : glibc_state; }

const link_map* LibcFrom(const link_map* first) {
  // Every C library has this, and no other library stands in for it.
  constexpr SymbolName kMark = "__ctype_get_mb_cur_max";
  while (first != nullptr && LoadedElf::SymbolsOf(*first).FindSymbol(kMark) == nullptr)
    first = first->l_next;
  return first;
}

const link_map* FirstInOwnNamespace() {
  const link_map* map = OwnMap();
  while (map->l_prev != nullptr) map = map->l_prev;
  return map;
}

// Libraries are only ever added at the end.
bool Precedes(const link_map* first, const link_map* second) {
  for (; second != nullptr; second = second->l_prev) {
    if (second == first) return true;
  }
  return false;
}

std::optional<LoadedFile> SearchList(const link_map* first, uintptr_t address) {
  if (range_offset == 0) range_offset = FindRangeOffset();
  const size_t offset = range_offset;
  if (offset == 0) return std::nullopt;
  // A map that has been freed shows in its link back, which also ends a circle.
  const link_map* previous = nullptr;
  for (const link_map* map = first; map != nullptr && map->l_prev == previous; map = map->l_next) {
    if (const AddressRange range = RangeAt(map, offset); range.Contains(address))
      return LoadedFile{map, range};
    previous = map;
  }
  return std::nullopt;
}

const link_map* MapContaining(const void* address) {
  return FileContaining(reinterpret_cast<uintptr_t>(address)).value_or(LoadedFile{}).map;
}

const link_map* ProgramMap() { return LoaderState().r_map; }

const link_map* LoaderMap() {
  return MapContaining(reinterpret_cast<const void*>(LoaderState().r_brk));
}

const link_map* OwnMap() {
  if (own_map == nullptr) own_map = FindOwnMap();
  return own_map;
}

const link_map* LibcMap() {
  if (libc_map == nullptr) libc_map = LibcFrom(FirstInOwnNamespace());
  return libc_map;
}

bool HooksPrecedeLibc() { return Precedes(OwnMap(), LibcMap()); }

}  // namespace profrt::libc
