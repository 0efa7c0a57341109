#include "runtime/libc/symbols.h"

#include <dlfcn.h>

#include <algorithm>
#include <array>

#include "runtime/base/text.h"

namespace profrt::libc {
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

void* FindCurrentVersion(void* scope, const char* name) {
  void* const found = dlsym(scope, name);
  // Before glibc 2.36, dlsym gives the oldest version. Always asking for the newest would pass over
  // other libraries' hooks, which have none.
  for (const ChangedFunction& changed : kChangedFunctions) {
    if (changed.name == name && found == dlvsym(scope, name, kOldestVersion))
      return dlvsym(scope, name, changed.version);
  }
  return found;
}

bool IsPartOfLibc(std::string_view path) {
  constexpr std::array<std::string_view, 6> kParts = {"libc.so",  "libpthread.so", "librt.so",
                                                      "libdl.so", "libutil.so",    "libanl.so"};
  return std::ranges::any_of(
      kParts, [&](std::string_view part) { return FileName(path).starts_with(part); });
}

}  // namespace profrt::libc
