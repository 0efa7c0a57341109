#include "runtime/libc/symbols.h"

#include <dlfcn.h>
#include <sys/auxv.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>

#include "runtime/base/text.h"
#include "runtime/libc/link_maps.h"

namespace profrt::libc {
namespace {

// Its dynamic section lies within so many bytes, and no other module does.
constexpr size_t kMinVdsoSize = 4096;

// Pointers here would cost every program relocations.
struct Part {
  char file[16];
  char prefixes[32];  // Of the names of its functions.
};
constexpr std::array<Part, 5> kParts = {{
    {"libpthread.so.0", "pthread_ sem_ thrd_ cnd_"},
    {"libdl.so.2", "dlo dlm dlc dls dla dle"},
    {"librt.so.1", "aio_ lio_ mq_ timer_"},
    {"libutil.so.1", "forkpty"},
    {"libanl.so.1", "getaddrinfo_a"},
}};
constinit std::array<std::atomic<const link_map*>, kParts.size()> loaded_parts = {};

bool WouldHold(const Part& part, std::string_view name) {
  for (std::string_view prefixes = part.prefixes; !prefixes.empty();) {
    if (name.starts_with(ConsumeUntil(prefixes, ' '))) return true;
  }
  return false;
}

// What libc itself loads libraries with, as long as dlopen is not its own.
using Open = const link_map*(const char* file, int mode);
Open* FindOpen() { return LoadedElf::SymbolsOf(*LibcMap()).FindAs<Open>("__libc_dlopen_mode"); }

// libc itself stands for one that is not installed.
const link_map& Load(const Part& part) {
  std::atomic<const link_map*>& loaded = loaded_parts[&part - kParts.data()];
  if (loaded != nullptr) return *loaded;
  constexpr int kAsByDlopen = INT32_MIN;
  // A later library's weak imports must find all of a part's functions, since they find our hooks.
  // Another namespace has no global scope to add to.
  const int scope = Precedes(ProgramMap(), OwnMap()) ? RTLD_GLOBAL : 0;
  const int saved_errno = errno;
  const link_map* const map = FindOpen()(part.file, kAsByDlopen | RTLD_LAZY | scope);
  errno = saved_errno;
  loaded = map != nullptr ? map : LibcMap();
  return *loaded;
}

}  // namespace

void VisitModulesFrom(const link_map* first,
                      absl::FunctionRef<bool(const link_map&, const LoadedElf&)> visit) {
  // The vDSO is listed, and has some of libc's names, but is in no scope.
  const uintptr_t vdso = getauxval(AT_SYSINFO_EHDR);
  for (const link_map* map = first; map != nullptr; map = map->l_next) {
    const bool is_vdso = vdso != 0 && reinterpret_cast<uintptr_t>(map->l_ld) - vdso < kMinVdsoSize;
    if (!is_vdso && visit(*map, LoadedElf::SymbolsOf(*map))) return;
  }
}

const link_map* FindDefiner(const link_map* first, SymbolName name) {
  const link_map* definer = nullptr;
  VisitModulesFrom(first, [&](const link_map& map, const LoadedElf& file) {
    if (file.FindSymbol(name) != nullptr) definer = &map;
    return definer != nullptr;
  });
  return definer;
}

uintptr_t FindUpToLibc(const link_map* first, SymbolName name) {
  uintptr_t found = 0;
  VisitModulesFrom(first, [&](const link_map& map, const LoadedElf& file) {
    if (&map != OwnMap() || &map == ProgramMap()) found = file.Resolve(name);
    return found != 0 || &map == LibcMap();
  });
  return found != 0 ? found : LoadedElf::SymbolsOf(LoadPartFor(name.text)).Resolve(name);
}

uintptr_t FindDefault(SymbolName name) { return FindUpToLibc(FirstInOwnNamespace(), name); }

bool HasParts() { return FindOpen() != nullptr; }

const link_map& LoadPartFor(std::string_view name) {
  const auto* const part =
      std::ranges::find_if(kParts, [&](const Part& one) { return WouldHold(one, name); });
  return part != kParts.end() && HasParts() ? Load(*part) : *LibcMap();
}

void ForEachPart(absl::FunctionRef<void(const LoadedElf&)> visit) {
  visit(LoadedElf::Libc());
  if (!HasParts()) return;
  for (const Part& part : kParts) {
    if (const link_map& map = Load(part); &map != LibcMap()) visit(LoadedElf::At(map.l_addr));
  }
}

bool IsPartOfLibc(std::string_view path) {
  const std::string_view file = FileName(path);
  return file.starts_with("libc.so") || std::ranges::any_of(kParts, [&](const Part& part) {
           const std::string_view name = part.file;
           return file.starts_with(std::string_view(name.data(), name.rfind('.')));
         });
}

}  // namespace profrt::libc
