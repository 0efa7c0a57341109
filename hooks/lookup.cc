#include "hooks/lookup.h"

#include <dlfcn.h>

#include <array>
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

}  // namespace

void* FindNext(const char* name) {
  // Behind libc we are called only through a handle, and what the host would call is the default.
  void* const scope = HooksPrecedeLibc() ? RTLD_NEXT : RTLD_DEFAULT;
  void* const found = dlsym(scope, name);
  // Before glibc 2.36, dlsym gives the oldest version. Always asking for the newest would pass over
  // other libraries' hooks, which have none.
  for (const ChangedFunction& changed : kChangedFunctions) {
    if (changed.name == name && found == dlvsym(scope, name, kOldestVersion))
      return dlvsym(scope, name, changed.version);
  }
  return found;
}

}  // namespace profrt::hooks
