#include "hooks/lookup.h"

#include <dlfcn.h>

#include <array>
#include <atomic>
#include <span>
#include <string_view>

#include "runtime/unwind/module.h"

namespace profrt::hooks {
namespace {

constexpr char kOldestVersion[] = "GLIBC_2.2.5";

// The hooked functions whose oldest version behaves differently.
struct ChangedFunction {
  std::string_view name;
  const char* version;
};
constexpr std::array<ChangedFunction, 6> kChangedFunctions = {{
    {"timer_create", "GLIBC_2.34"},
    {"lio_listio", "GLIBC_2.34"},
    {"posix_spawn", "GLIBC_2.15"},
    {"posix_spawnp", "GLIBC_2.15"},
    {"pthread_cond_wait", "GLIBC_2.3.2"},
    {"pthread_cond_timedwait", "GLIBC_2.3.2"},
}};

struct Redirection {
  uintptr_t hook;
  uintptr_t original;
};
constinit std::array<Redirection, kMaxRedirections> redirections = {};
constinit std::atomic<size_t> redirection_count = 0;

void* FindIn(void* scope, const char* name) {
  void* const found = dlsym(scope, name);
  // Before glibc 2.36, dlsym gives the oldest version. Always asking for the newest would pass over
  // other libraries' hooks, which have none.
  for (const ChangedFunction& changed : kChangedFunctions) {
    if (changed.name == name && found == dlvsym(scope, name, kOldestVersion))
      return dlvsym(scope, name, changed.version);
  }
  return found;
}

bool IsOurs(const void* address) {
  return Module::Containing(reinterpret_cast<uintptr_t>(address)) ==
         Module::Containing(reinterpret_cast<uintptr_t>(&redirections));
}

}  // namespace

void* FindNext(const char* name) {
  // Behind libc we are called only through a handle, and what the host would call is the default.
  // That is our own hook, though, if we came with a deep-bound plugin.
  void* found = HooksPrecedeLibc() ? nullptr : FindIn(RTLD_DEFAULT, name);
  if (found == nullptr || IsOurs(found)) found = FindIn(RTLD_NEXT, name);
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
