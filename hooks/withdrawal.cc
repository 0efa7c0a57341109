#include "hooks/withdrawal.h"

#include "hooks/lookup.h"
#include "hooks/next.h"
#include "runtime/libc/modules.h"
#include "runtime/libc/symbols.h"

namespace profrt::hooks {
namespace {

using Import = LoadedElf::Import;

// Among the libraries that are loaded already.
uintptr_t FindOther(const char* name) {
  const link_map* const definer = libc::FindDefiner(libc::OwnMap()->l_next, name);
  return definer != nullptr ? LoadedElf::SymbolsOf(*definer).Resolve(name) : 0;
}

bool IsOfOurApi(std::string_view name) {
  return name.starts_with("profrt_") || name.starts_with("Profil");
}

// For each import that is bound to a hook.
void RebindHooks(Rebinder replace) {
  const LoadedElf ours = LoadedElf::ThisLibrary();
  RebindAllModules([&](const Import& import) {
    const bool is_hook = ours.Contains(import.address) &&
                         import.address == ours.Find(import.name) && !IsOfOurApi(import.name);
    return is_hook ? replace(import) : import.address;
  });
}

}  // namespace

void WithdrawAllHooks() {
  if (!libc::HooksPrecedeLibc()) return;
  RebindHooks([](const Import& import) {
    const uintptr_t other = FindOther(import.name);
    return other != 0 || import.is_weak ? other : import.address;
  });
  const LoadedElf ours = LoadedElf::ThisLibrary();
  static_cast<void>(ours.ChangeSymbols([&] {
    ours.ForEachExport([&](const char* name) {
      if (!IsOfOurApi(name)) ours.Hide(name);
    });
  }));
}

void UnbindFromAbsentParts() {
  if (!libc::HasParts() || (FindOther("pthread_cancel") != 0 && FindOther("dlopen") != 0)) return;
  RebindHooks([](const Import& import) {
    return import.is_weak && FindOther(import.name) == 0 ? 0 : import.address;
  });
}

}  // namespace profrt::hooks
