#include "runtime/libc/copies.h"

#include <gnu/lib-names.h>
#include <link.h>

#include <bitset>
#include <string_view>

#include "runtime/libc/glibc/namespaces.h"
#include "runtime/libc/symbols.h"

namespace profrt {
namespace {

// Nothing but libc imports it, so no other lookup can find the symbol half changed.
constexpr std::string_view kVariable = "_dl_argv";

struct Watch {
  LibcCopyVisitor visit;
  uintptr_t variable;
  std::bitset<kMaxNamespaces> was_there;  // Such as those of LD_AUDIT.
};
constinit Watch watch = {};

uintptr_t ResolveVariable() {
  const bool has_parts = libc::HasParts();
  libc::ForEachLaterNamespace([has_parts](size_t number, const link_map* map) {
    for (; map != nullptr && !watch.was_there[number]; map = map->l_next) {
      if (libc::IsPartOfLibc(map->l_name) &&
          (has_parts || std::string_view(map->l_name).ends_with("/" LIBC_SO)))
        watch.visit(number, LoadedElf::At(map->l_addr));
    }
  });
  return watch.variable;
}

}  // namespace

void WatchForLibcCopies(LibcCopyVisitor visit) {
  const LoadedElf loader = LoadedElf::Loader();
  Elf64_Sym* const symbol = loader.FindSymbol(kVariable);
  watch = {visit, loader.Find(kVariable), {}};
  // Another copy of this library may have come first.
  if (symbol == nullptr || ELF64_ST_TYPE(symbol->st_info) != STT_OBJECT) return;
  libc::ForEachLaterNamespace(
      [](size_t number, const link_map* first) { watch.was_there[number] = first != nullptr; });
  static_cast<void>(loader.ChangeSymbols([&] {
    symbol->st_info = ELF64_ST_INFO(ELF64_ST_BIND(symbol->st_info), STT_GNU_IFUNC);
    loader.Redirect(kVariable, watch.variable, reinterpret_cast<uintptr_t>(&ResolveVariable));
  }));
}

}  // namespace profrt
