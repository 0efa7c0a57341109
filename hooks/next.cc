#include "hooks/next.h"

#include "hooks/lookup.h"
#include "runtime/libc/modules.h"
#include "runtime/session/hooking.h"
#include "runtime/unwind/module.h"

namespace profrt::hooks {

constinit NextFunctions next_functions = {};
constinit std::atomic<bool> has_next_functions = false;

namespace {

// Two different files of this library may be preloaded, and a dlmopen plugin may bring its own. The
// later one then only forwards.
bool IsSecondCopy() {
  constexpr char kOurs[] = "profrt_zygote_thaw";
  // The program's scope comes first, whichever namespace this is.
  void* found = dlsym(libc::ProgramMap(), kOurs);
  if (found == nullptr) found = dlsym(RTLD_DEFAULT, kOurs);
  const std::optional<Module> first = Module::Containing(reinterpret_cast<uintptr_t>(found));
  // A program that is not position-independent holds stubs for functions whose address it takes.
  return first && first->name()[0] != 0 &&
         !first->range().Contains(reinterpret_cast<uintptr_t>(&next_functions));
}

}  // namespace

void FindNextFunctions() {
#define PROFRT_FIND(name) \
  next_functions.name = reinterpret_cast<decltype(next_functions.name)>(FindNext(#name));
  PROFRT_NEXT_FUNCTIONS(PROFRT_FIND)
#undef PROFRT_FIND
  hooking.is_second_copy = IsSecondCopy();
  has_next_functions = true;
}

}  // namespace profrt::hooks
