#include "hooks/next_access.h"

#include "hooks/lookup.h"

namespace profrt::hooks {
namespace {

constinit NextAccessFunctions functions = {};
constinit std::atomic<bool> has_functions = false;

[[gnu::constructor]] void FindFunctions() {
#define PROFRT_FIND(name) \
  functions.name = reinterpret_cast<decltype(functions.name)>(FindNext(#name));
  PROFRT_NEXT_ACCESS_FUNCTIONS(PROFRT_FIND)
#undef PROFRT_FIND
  has_functions = true;
}

}  // namespace

const NextAccessFunctions& NextAccess() {
  if (!has_functions.load(std::memory_order_acquire)) [[unlikely]]
    FindFunctions();
  return functions;
}

}  // namespace profrt::hooks
