#include "runtime/libc/modules.h"

#include <dlfcn.h>
#include <sys/auxv.h>

#include <atomic>

#include "runtime/libc/glibc/namespaces.h"
#include "runtime/libc/link_maps.h"
#include "runtime/libc/loaded_elf.h"

namespace profrt::libc {
namespace {

// Neighbours in the private part of a link_map, the same in every version so far. The public ways
// to a module's program headers lock or free memory, and the file's own header need not say where
// they were loaded.
struct PrivatePart {
  enum Origin : uint8_t { kProgram, kStartUp, kOpened };

  const Elf64_Phdr* headers;
  uintptr_t entry;
  uint16_t count;
  uintptr_t for_lookups[11];
  uint32_t times_opened;
  uint8_t origin : 2;
};
constinit size_t private_offset = 0;
// Null unless the origins make no sense.
constinit const link_map* last_permanent = nullptr;

const PrivatePart& PrivatePartOf(const link_map* map) {
  return *reinterpret_cast<const PrivatePart*>(reinterpret_cast<const char*>(map) + private_offset);
}

using FindObject = int(void* address, dl_find_object* found);
int ChooseAndFindObject(void* address, dl_find_object* found);
constinit std::atomic<FindObject*> find_object = ChooseAndFindObject;

// For glibc before 2.35.
int FindObjectInLists(void* address, dl_find_object* found) {
  const std::optional<LoadedFile> file = SearchNamespaces(reinterpret_cast<uintptr_t>(address));
  if (!file) return -1;
  found->dlfo_link_map = const_cast<link_map*>(file->map);
  found->dlfo_map_start = reinterpret_cast<void*>(file->range.begin);
  found->dlfo_map_end = reinterpret_cast<void*>(file->range.end);
  return 0;
}

int ChooseAndFindObject(void* address, dl_find_object* found) {
  auto* const libcs =
      LoadedElf::SymbolsOf(*LibcFrom(ProgramMap())).FindAs<FindObject>("_dl_find_object");
  find_object = libcs != nullptr ? libcs : FindObjectInLists;
  return find_object.load()(address, found);
}

}  // namespace

bool PrepareModules() {
  const link_map* const loader = LoaderMap();
  const uintptr_t entry = getauxval(AT_ENTRY);
  for (private_offset = sizeof(link_map); private_offset < kPrivateFieldsEnd;
       private_offset += sizeof(uintptr_t)) {
    const PrivatePart* const program = &PrivatePartOf(ProgramMap());
    if (program->entry != entry || program->count != getauxval(AT_PHNUM) || loader == nullptr)
      continue;
    const bool has_origins = program->times_opened != 0 &&
                             program->origin == PrivatePart::kProgram &&
                             PrivatePartOf(loader).origin == PrivatePart::kStartUp;
    last_permanent = has_origins ? nullptr : loader;
    return true;
  }
  return false;
}

[[gnu::hot]] std::optional<LoadedFile> FileContaining(uintptr_t address) {
  dl_find_object found;
  if (find_object.load(std::memory_order_relaxed)(reinterpret_cast<void*>(address), &found) != 0)
    return std::nullopt;
  return LoadedFile{found.dlfo_link_map,
                    {reinterpret_cast<uintptr_t>(found.dlfo_map_start),
                     reinterpret_cast<uintptr_t>(found.dlfo_map_end)}};
}

[[gnu::hot]] std::span<const Elf64_Phdr> HeadersOf(const link_map& map) {
  const PrivatePart& part = PrivatePartOf(&map);
  return {part.headers, part.count};
}

[[gnu::hot]] bool IsLibcDescribed() { return true; }
bool TakesFinalResult(uintptr_t) { return false; }

[[gnu::hot]] bool IsPermanent(const link_map& map) {
  return last_permanent != nullptr ? Precedes(&map, last_permanent)
                                   : PrivatePartOf(&map).origin != PrivatePart::kOpened;
}

}  // namespace profrt::libc
