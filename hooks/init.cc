// The start and the end of a process.

#include <utility>

#include "hooks/next.h"
#include "runtime/api/gperftools.h"
#include "runtime/base/placement.h"
#include "runtime/libc/modules.h"
#include "runtime/lifecycle/exit.h"
#include "runtime/load/load.h"

namespace profrt::hooks {
namespace {

PROFRT_FORK_PATH void OnExit(int, void*) { NoteExit({Next()._exit, __builtin_frame_address(0)}); }

// A program may have its own copy of `environ`, as Python does. If this library is deep-bound, it
// sees libc's instead, which then stays null. Returns the copy, or null if there is no such case.
char*** HiddenEnvironment() {
  if (environ != nullptr) return nullptr;
  auto* const in_use = static_cast<char***>(dlsym(libc::ProgramMap(), "environ"));
  return in_use != &environ ? in_use : nullptr;
}

// glibc passes main's arguments to constructors.
[[gnu::constructor]] void OnLoad(int, char** argv, char**) {
  const int saved_errno = errno;
  Next();
  char*** const hidden = HiddenEnvironment();
  if (hidden != nullptr) environ = *hidden;
  Load(argv, gperftools::ApplyVariables());
  gperftools::InstallSwitch();
  // Only lent, since the host may free it.
  if (hidden != nullptr) *hidden = std::exchange(environ, nullptr);
  // Registered before main starts, this runs after every destructor.
  on_exit(OnExit, nullptr);
  errno = saved_errno;
}

}  // namespace

// NOLINTBEGIN(bugprone-reserved-identifier)

// Every program refers to this, so linking with --as-needed keeps the library.
PROFRT_EXPORT int __libc_start_main(void* main, int argc, char** argv, void* init, void* fini,
                                    void* loader_fini, void* stack_end) {
  return Next().__libc_start_main(main, argc, argv, init, fini, loader_fini, stack_end);
}

PROFRT_EXPORT PROFRT_FORK_PATH void _exit(int status) {
  NoteExit({Next()._exit, __builtin_frame_address(0)});
  Next()._exit(status);
  __builtin_unreachable();
}

PROFRT_EXPORT void _Exit(int status) noexcept { _exit(status); }

// NOLINTEND(bugprone-reserved-identifier)

}  // namespace profrt::hooks
