#include "runtime/libc/glibc/namespaces.h"

#include <algorithm>
#include <atomic>
#include <span>

#include "runtime/libc/copies.h"
#include "runtime/libc/link_maps.h"
#include "runtime/libc/loaded_elf.h"

namespace profrt::libc {
namespace {

constinit std::atomic<const r_debug_extended*> first_state = nullptr;
constinit std::atomic<const uintptr_t*> loader_globals = nullptr;

void FindLoadersVariables() {
  const link_map* const map =
      SearchList(ProgramMap(), LoaderState().r_brk).value_or(LoadedFile{}).map;
  if (map == nullptr) return;
  const LoadedElf loader = LoadedElf::SymbolsOf(*map);
  loader_globals = loader.FindAs<const uintptr_t>("_rtld_global");
  // The program may hold a copy of _r_debug, which has only its first part.
  first_state = loader.FindAs<const r_debug_extended>("_r_debug");
}

// Before 2.35 nothing leads debuggers from one namespace to the next. But the loader's variables
// begin with an array of them, each of which begins with its first module and ends with an r_debug.
// That of the second, once it has been used, gives their size away.
void ForEachInArray(absl::FunctionRef<void(size_t, const link_map*)> visit) {
  constexpr size_t kMaxWords = 32;
  constexpr size_t kWordsFromBreak = (sizeof(r_debug) - offsetof(r_debug, r_brk)) / sizeof(void*);
  const uintptr_t* const words = loader_globals;
  const uintptr_t* const end = words + 2 * kMaxWords;
  const uintptr_t* const found = std::find(words, end, LoaderState().r_brk);
  if (found == end) return;
  const size_t size = (found - words + kWordsFromBreak) / 2;
  for (size_t number = 1; number < kMaxNamespaces; ++number)
    visit(number, reinterpret_cast<const link_map*>(words[number * size]));
}

}  // namespace

void ForEachLaterNamespace(absl::FunctionRef<void(size_t number, const link_map* first)> visit) {
  if (first_state == nullptr) FindLoadersVariables();
  const r_debug_extended* entry = first_state;
  if (entry == nullptr || loader_globals == nullptr) return;
  if (entry->base.r_version < 2) return ForEachInArray(visit);
  // The loader only appends to this list.
  for (size_t number = 1; number < kMaxNamespaces && entry->r_next != nullptr; ++number) {
    entry = entry->r_next;
    visit(number, entry->base.r_map);
  }
}

std::optional<LoadedFile> SearchNamespaces(uintptr_t address) {
  std::optional<LoadedFile> file = SearchList(ProgramMap(), address);
  if (file) return file;
  ForEachLaterNamespace([&](size_t, const link_map* first) {
    if (!file) file = SearchList(first, address);
  });
  return file;
}

}  // namespace profrt::libc
