// dlopen and dlsym are left alone: glibc resolves $ORIGIN and RTLD_NEXT by their caller's address.

#include "hooks/next.h"
#include "runtime/profiler/process_life.h"
#include "runtime/unwind/module.h"

namespace profrt::hooks {

PROFRT_EXPORT int dlclose(void* handle) noexcept {
  const auto next = Next().dlclose;
  EnsureCurrent();
  library_gate.Close();
  const int result = next(handle);
  library_gate.Reopen();
  return result;
}

}  // namespace profrt::hooks
