#include "hooks/next.h"

#include "hooks/lookup.h"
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
#define PROFRT_FIND(name) \
  next_functions.name = reinterpret_cast<decltype(next_functions.name)>(FindNext(#name));
  PROFRT_NEXT_FUNCTIONS(PROFRT_FIND)
#undef PROFRT_FIND
  process.is_second_copy = IsSecondCopy();
  has_next_functions = true;
}

}  // namespace profrt::hooks
