// glibc resolves $ORIGIN, RUNPATH, RTLD_NEXT and the namespace by the caller's address. So dlopen
// and dlmopen are passed on by a jump, and dlsym is left alone.

#include "hooks/loader.h"

#include <atomic>

#include "hooks/lookup.h"
#include "hooks/next.h"
#include "hooks/redirect.h"
#include "runtime/arch/detour.h"
#include "runtime/libc/symbols.h"
#include "runtime/lifecycle/fork.h"
#include "runtime/unwind/module.h"

namespace profrt::hooks {
namespace {

void PrepareOpen(uint64_t path, uint64_t mode) {
  if ((mode & RTLD_DEEPBIND) != 0 ||
      (path != 0 && libc::IsPartOfLibc(reinterpret_cast<char*>(path))))
    RedirectLibc();
}

// Found on first use, which spares most programs the lookup.
Detour JumpToNext(std::atomic<uintptr_t>& next, const char* name) {
  if (next == 0) next = FindNext(name);
  return Detour::JumpTo(next.load());
}

[[gnu::constructor]] void RedirectIfLoadedLate() { RedirectAfterLateLoad(); }

}  // namespace

extern "C" Detour ProfrtDecideDlopen(const Arguments& arguments) {
  static constinit std::atomic<uintptr_t> next = 0;
  PrepareOpen(arguments[0], arguments[1]);
  return JumpToNext(next, "dlopen");
}
PROFRT_DETOUR(dlopen, ProfrtDecideDlopen);

extern "C" Detour ProfrtDecideDlmopen(const Arguments& arguments) {
  static constinit std::atomic<uintptr_t> next = 0;
  if (arguments[0] == LM_ID_BASE) {
    PrepareOpen(arguments[1], arguments[2]);
  } else {
    RedirectLibcCopies();
  }
  return JumpToNext(next, "dlmopen");
}
PROFRT_DETOUR(dlmopen, ProfrtDecideDlmopen);

int CloseLibrary(decltype(&dlclose) close, void* handle) {
  EnsureSetUp();
  library_gate.Close();
  const int result = close(handle);
  library_gate.Reopen();
  return result;
}

PROFRT_EXPORT int dlclose(void* handle) noexcept { return CloseLibrary(Next().dlclose, handle); }

}  // namespace profrt::hooks
