#include "runtime/libc/modules.h"

#include <sys/auxv.h>

#include "runtime/libc/link_maps.h"
#include "runtime/libc/loaded_elf.h"

namespace profrt::libc {
namespace {

// What follows the public part of a link_map, the same in every version so far.
struct LoadedHeaders {
  const Elf64_Phdr* headers;
  int count;
};

// musl never unloads a library. So all that are there before the first fork are in every child.
constinit const link_map* last_permanent = nullptr;
// The loader does not keep its range.
constinit LoadedFile vdso = {};

void FindVdso(const link_map& map) {
  const uintptr_t start = getauxval(AT_SYSINFO_EHDR);
  for (const Elf64_Phdr& header : HeadersOf(map)) {
    if (start != 0 && header.p_type == PT_LOAD && map.l_addr + header.p_vaddr == start)
      vdso = {&map, {start, start + header.p_memsz}};
  }
}

}  // namespace

bool PrepareModules() {
  const link_map& libc = *LibcMap();
  const auto& header = *reinterpret_cast<const Elf64_Ehdr*>(libc.l_addr);
  if (reinterpret_cast<uintptr_t>(HeadersOf(libc).data()) != libc.l_addr + header.e_phoff ||
      HeadersOf(libc).size() != header.e_phnum || LoaderMap() != &libc) {
    return false;
  }
  // A dlopen that is under way may yet fail, and take its modules out again.
  const bool is_settled = LoaderState().r_state == r_debug::RT_CONSISTENT;
  for (const link_map* map = ProgramMap(); map != nullptr; map = map->l_next) {
    FindVdso(*map);
    last_permanent = map;
    if (!is_settled && vdso.map != nullptr) break;
  }
  return true;
}

std::optional<LoadedFile> FileContaining(uintptr_t address) {
  return vdso.range.Contains(address) ? vdso : SearchList(ProgramMap(), address);
}

std::span<const Elf64_Phdr> HeadersOf(const link_map& map) {
  const auto loaded = PrivateFieldAt<LoadedHeaders>(&map, sizeof(link_map));
  return {loaded.headers, static_cast<size_t>(loaded.count)};
}

bool IsLibcDescribed() { return false; }

bool TakesFinalResult(uintptr_t function) {
  const LoadedElf libc = LoadedElf::SymbolsOf(*LibcMap());
  return function == libc.Find("exit") || function == libc.Find("pthread_exit");
}

bool IsPermanent(const link_map& map) { return !Precedes(last_permanent, map.l_prev); }

}  // namespace profrt::libc
