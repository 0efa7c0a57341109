#include "hooks/next.h"

#include <gnu/libc-version.h>

#include "runtime/profiler/process.h"
#include "runtime/unwind/module.h"

namespace profrt::hooks {

constinit NextFunctions next_functions = {};
constinit std::atomic<bool> has_next_functions = false;

namespace {

// Two different files of this library may be preloaded. The later one then only forwards.
bool IsSecondCopy() {
  const auto address = reinterpret_cast<uintptr_t>(dlsym(RTLD_DEFAULT, "profrt_zygote_thaw"));
  const std::optional<Module> first = Module::Containing(address);
  // A program that is not position-independent holds stubs for functions whose address it takes.
  return first && first->name()[0] != 0 &&
         !first->range().Contains(reinterpret_cast<uintptr_t>(&next_functions));
}

}  // namespace

void FindNextFunctions() {
  // Behind libc we are called only through a handle, and what the host would call is the default.
  void* const scope = HooksPrecedeLibc() ? RTLD_NEXT : RTLD_DEFAULT;
#define PROFRT_FIND(name) \
  next_functions.name = reinterpret_cast<decltype(next_functions.name)>(dlsym(scope, #name));
  PROFRT_NEXT_FUNCTIONS(PROFRT_FIND)
#undef PROFRT_FIND
#if !__GLIBC_PREREQ(2, 36)
  // Here dlsym gives the oldest version of a symbol, and these have changed.
  next_functions.timer_create =
      reinterpret_cast<decltype(&timer_create)>(dlvsym(scope, "timer_create", "GLIBC_2.34"));
  next_functions.lio_listio =
      reinterpret_cast<decltype(&lio_listio)>(dlvsym(scope, "lio_listio", "GLIBC_2.34"));
  next_functions.posix_spawn =
      reinterpret_cast<decltype(&posix_spawn)>(dlvsym(scope, "posix_spawn", "GLIBC_2.15"));
  next_functions.posix_spawnp =
      reinterpret_cast<decltype(&posix_spawnp)>(dlvsym(scope, "posix_spawnp", "GLIBC_2.15"));
#endif
  process.is_second_copy = IsSecondCopy();
  has_next_functions = true;
}

}  // namespace profrt::hooks
