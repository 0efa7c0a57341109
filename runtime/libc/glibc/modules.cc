#include "runtime/libc/modules.h"

#include <dlfcn.h>
#include <gnu/libc-version.h>
#include <sys/auxv.h>

// Weak, so that the library need not name the loader as a dependency.
extern "C" [[gnu::weak]] void* __libc_stack_end;  // NOLINT(bugprone-reserved-identifier)
#pragma weak _r_debug

namespace profrt::libc {
namespace {

constinit const link_map* loader = nullptr;
constinit size_t headers_offset = 0;

// Three neighbours in the private part of a link_map. The public ways to a module's program headers
// lock or free memory, and the file's own header need not say where they were loaded.
struct LoadedHeaders {
  const Elf64_Phdr* headers;
  uintptr_t entry;
  uint16_t count;
};

LoadedHeaders HeadersAt(const link_map* map, size_t offset) {
  return *reinterpret_cast<const LoadedHeaders*>(reinterpret_cast<const char*>(map) + offset);
}

// Whether `first` is `second` or was loaded before it. Libraries are only ever added at the end.
bool Precedes(const link_map* first, const link_map* second) {
  for (; second != nullptr; second = second->l_prev) {
    if (second == first) return true;
  }
  return false;
}

}  // namespace

bool PrepareModules() {
  loader = LoaderMap();
  constexpr size_t kSearched = 1024;
  const uintptr_t entry = getauxval(AT_ENTRY);
  for (size_t offset = sizeof(link_map); offset < kSearched; offset += sizeof(uintptr_t)) {
    const LoadedHeaders loaded = HeadersAt(ProgramMap(), offset);
    if (loaded.entry == entry && loaded.count == getauxval(AT_PHNUM)) {
      headers_offset = offset;
      return true;
    }
  }
  return false;
}

std::optional<LoadedFile> FileContaining(uintptr_t address) {
  dl_find_object found;
  if (_dl_find_object(reinterpret_cast<void*>(address), &found) != 0) return std::nullopt;
  return LoadedFile{found.dlfo_link_map,
                    {reinterpret_cast<uintptr_t>(found.dlfo_map_start),
                     reinterpret_cast<uintptr_t>(found.dlfo_map_end)}};
}

const link_map* MapContaining(const void* address) {
  return FileContaining(reinterpret_cast<uintptr_t>(address)).value_or(LoadedFile{}).map;
}

const link_map* LibcMap() { return MapContaining(gnu_get_libc_version()); }
const link_map* LoaderMap() { return MapContaining(reinterpret_cast<const void*>(_r_debug.r_brk)); }
link_map* ProgramMap() { return _r_debug.r_map; }

std::span<const Elf64_Phdr> HeadersOf(const link_map& map) {
  const LoadedHeaders loaded = HeadersAt(&map, headers_offset);
  return {loaded.headers, loaded.count};
}

// The program is the farthest from the loader in the list, and the most often asked about.
bool IsPermanent(const link_map& map) { return &map == ProgramMap() || Precedes(&map, loader); }

bool HooksPrecedeLibc() { return Precedes(MapContaining(&loader), LibcMap()); }

uintptr_t InitialStackPointer() { return reinterpret_cast<uintptr_t>(__libc_stack_end); }

}  // namespace profrt::libc
