#include "hooks/lookup.h"

#include <array>
#include <atomic>
#include <span>

#include "hooks/next.h"
#include "runtime/base/placement.h"
#include "runtime/libc/modules.h"
#include "runtime/libc/symbols.h"

namespace profrt::hooks {
namespace {

struct Redirection {
  uintptr_t hook;
  uintptr_t original;
};
PROFRT_LARGE constinit std::array<Redirection, kMaxRedirections> redirections = {};
constinit std::atomic<size_t> redirection_count = 0;

}  // namespace

// Behind libc we are called only through a handle, and what the host would call is the default.
const link_map* FirstToSearch() {
  return libc::HooksPrecedeLibc() ? libc::OwnMap() : libc::FirstInOwnNamespace();
}

uintptr_t FindNext(SymbolName name) {
  const uintptr_t found = libc::FindUpToLibc(FirstToSearch(), name);
  for (const Redirection& entry : std::span(redirections).first(redirection_count)) {
    if (entry.hook == found) return entry.original;
  }
  return found;
}

void RebindAllModules(Rebinder replace) {
  const auto rebind = [](dl_phdr_info* module, size_t, void* arg) {
    LoadedElf(module->dlpi_addr, {module->dlpi_phdr, module->dlpi_phnum})
        .Rebind(*static_cast<Rebinder*>(arg));
    return 0;
  };
  Next().dl_iterate_phdr(rebind, &replace);
}

void NoteRedirection(uintptr_t hook, uintptr_t original) {
  redirections[redirection_count] = {hook, original};
  ++redirection_count;
}

}  // namespace profrt::hooks
