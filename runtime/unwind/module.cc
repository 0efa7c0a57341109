#include "runtime/unwind/module.h"

#include <dlfcn.h>
#include <gnu/libc-version.h>
#include <sys/auxv.h>

#include <algorithm>
#include <cstring>

#include "runtime/base/hash.h"
#include "runtime/unwind/own_index.h"

// Weak, so that the library need not name the loader as a dependency.
extern "C" [[gnu::weak]] void* __libc_stack_end;  // NOLINT(bugprone-reserved-identifier)
#pragma weak _r_debug

namespace profrt {

constinit Gate library_gate;

namespace {

struct StartUp {
  const link_map* program;
  const link_map* vdso;
  const link_map* loader;
  size_t headers_offset;
  std::array<AddressRange, 2> ranges;
};
constinit StartUp start_up = {};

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

const link_map* MapOf(const void* address) {
  dl_find_object found;
  return _dl_find_object(const_cast<void*>(address), &found) == 0 ? found.dlfo_link_map : nullptr;
}

// Whether `first` is `second` or was loaded before it. Libraries are only ever added at the end.
bool Precedes(const link_map* first, const link_map* second) {
  for (; second != nullptr; second = second->l_prev) {
    if (second == first) return true;
  }
  return false;
}

}  // namespace

bool Module::Prepare() {
  start_up.loader = MapOf(reinterpret_cast<const void*>(_r_debug.r_brk));
  start_up.program = _r_debug.r_map;
  start_up.vdso = MapOf(reinterpret_cast<const void*>(getauxval(AT_SYSINFO_EHDR)));
  AddressRange libraries = {UINTPTR_MAX, 0};
  for (const link_map* map = start_up.loader; map != start_up.program && map != nullptr;
       map = map->l_prev) {
    const std::optional<Module> library = Containing(reinterpret_cast<uintptr_t>(map->l_ld));
    if (!library || map == start_up.vdso) continue;
    libraries = {std::min(libraries.begin, library->range_.begin),
                 std::max(libraries.end, library->range_.end)};
  }
  const std::optional<Module> program = Containing(getauxval(AT_ENTRY));
  start_up.ranges = {program ? program->range_ : AddressRange{}, libraries};

  constexpr size_t kSearched = 1024;
  const uintptr_t entry = getauxval(AT_ENTRY);
  for (size_t offset = sizeof(link_map); offset < kSearched; offset += sizeof(uintptr_t)) {
    const LoadedHeaders loaded = HeadersAt(start_up.program, offset);
    if (loaded.entry == entry && loaded.count == getauxval(AT_PHNUM)) {
      start_up.headers_offset = offset;
      return true;
    }
  }
  return false;
}

[[gnu::hot]] std::array<AddressRange, 2> StartUpRanges() { return start_up.ranges; }

uintptr_t InitialStackPointer() { return reinterpret_cast<uintptr_t>(__libc_stack_end); }

bool HooksPrecedeLibc() { return Precedes(MapOf(&start_up), MapOf(gnu_get_libc_version())); }

std::optional<Module> Module::Containing(uintptr_t address) {
  dl_find_object found;
  if (_dl_find_object(reinterpret_cast<void*>(address), &found) != 0) return std::nullopt;
  return Module(found.dlfo_link_map, {reinterpret_cast<uintptr_t>(found.dlfo_map_start),
                                      reinterpret_cast<uintptr_t>(found.dlfo_map_end)});
}

bool Module::IsPermanent() const { return Precedes(map_, start_up.loader); }

Module::Role Module::role() const {
  if (map_ == start_up.program) return Role::kProgram;
  if (map_ == start_up.vdso) return Role::kVdso;
  return map_ == start_up.loader ? Role::kLoader : Role::kLibrary;
}

std::span<const Elf64_Phdr> Module::Headers() const {
  const LoadedHeaders loaded = HeadersAt(map_, start_up.headers_offset);
  return {loaded.headers, loaded.count};
}

Bytes Module::Contents(const Elf64_Phdr& header) const {
  return {reinterpret_cast<const uint8_t*>(map_->l_addr + header.p_vaddr), header.p_memsz};
}

const Elf64_Phdr* Module::LoadedAt(uintptr_t address, uint32_t permission) const {
  for (const Elf64_Phdr& header : Headers()) {
    if (header.p_type == PT_LOAD && (header.p_flags & permission) != 0 &&
        address - map_->l_addr - header.p_vaddr < header.p_memsz) {
      return &header;
    }
  }
  return nullptr;
}

std::optional<Module::Segment> Module::CodeSegment(uintptr_t address) const {
  const Elf64_Phdr* const header = LoadedAt(address, PF_X);
  if (header == nullptr) return std::nullopt;
  const uintptr_t begin = map_->l_addr + header->p_vaddr;
  const uintptr_t end = (begin + header->p_memsz + kPageSize - 1) & -kPageSize;
  return Segment{{begin & -kPageSize, end}, header->p_offset & -kPageSize};
}

Bytes Module::BuildId() const {
  for (const Elf64_Phdr& header : Headers()) {
    if (header.p_type != PT_NOTE || LoadedAt(map_->l_addr + header.p_vaddr, PF_R) == nullptr)
      continue;
    const uintptr_t alignment = header.p_align == 8 ? 8 : 4;
    for (DwarfReader notes(Contents(header)); !notes.rest().empty();) {
      const auto name_size = notes.Fixed<uint32_t>();
      const auto size = notes.Fixed<uint32_t>();
      const auto type = notes.Fixed<uint32_t>();
      const Bytes name = notes.Take(name_size);
      notes.Take(-notes.address() % alignment);
      const Bytes contents = notes.Take(size);
      if (type == NT_GNU_BUILD_ID && name.size() == sizeof ELF_NOTE_GNU &&
          std::memcmp(name.data(), ELF_NOTE_GNU, name.size()) == 0) {
        return contents;
      }
      notes.Take(-notes.address() % alignment);
    }
  }
  return {};
}

UnwindTables Module::Tables() const {
  for (const Elf64_Phdr& header : Headers()) {
    if (header.p_type != PT_GNU_EH_FRAME) continue;
    if (LoadedAt(map_->l_addr + header.p_vaddr, PF_R) == nullptr) break;
    const std::optional<UnwindIndex> index = ParseUnwindIndex(Contents(header));
    const Elf64_Phdr* const segment = index ? LoadedAt(index->eh_frame, PF_R) : nullptr;
    if (segment != nullptr) return {Contents(header), Contents(*segment)};
  }
  return TablesWithoutIndex(*this);
}

std::optional<Bytes> Module::ReadOnlySegment(size_t position) const {
  for (const uint32_t flags : {PF_R, PF_R | PF_X}) {
    for (const Elf64_Phdr& header : Headers()) {
      if (header.p_type == PT_LOAD && header.p_flags == flags && position-- == 0)
        return Contents(header);
    }
  }
  return std::nullopt;
}

uint64_t Module::Identity() const {
  const Bytes build_id = BuildId();
  if (!build_id.empty()) return HashBytes(0, std::as_bytes(build_id));
  return HashBytes(HashText(0, name()), std::as_bytes(Headers()));
}

}  // namespace profrt
