#include "hooks/lookup.h"

#include <dlfcn.h>

#include <array>
#include <atomic>
#include <span>

#include "runtime/libc/modules.h"
#include "runtime/libc/symbols.h"

namespace profrt::hooks {
namespace {

struct Redirection {
  uintptr_t hook;
  uintptr_t original;
};
constinit std::array<Redirection, kMaxRedirections> redirections = {};
constinit std::atomic<size_t> redirection_count = 0;

bool IsOurs(const void* address) {
  return libc::MapContaining(address) == libc::MapContaining(&redirections);
}

}  // namespace

void* FindNext(const char* name) {
  // Behind libc we are called only through a handle, and what the host would call is the default.
  // That is our own hook, though, if we came with a deep-bound plugin.
  void* found = libc::HooksPrecedeLibc() ? nullptr : libc::FindCurrentVersion(RTLD_DEFAULT, name);
  if (found == nullptr || IsOurs(found)) found = libc::FindCurrentVersion(RTLD_NEXT, name);
  for (const Redirection& entry : std::span(redirections).first(redirection_count)) {
    if (entry.hook == reinterpret_cast<uintptr_t>(found))
      return reinterpret_cast<void*>(entry.original);
  }
  return found;
}

void NoteRedirection(uintptr_t hook, uintptr_t original) {
  redirections[redirection_count] = {hook, original};
  ++redirection_count;
}

}  // namespace profrt::hooks
