// The start and the end of a process.

#include <utility>

#include "hooks/next.h"
#include "runtime/api/gperftools.h"
#include "runtime/profiler/load.h"
#include "runtime/profiler/process_life.h"
#include "runtime/profiler/watched_call.h"
#include "runtime/signals/host_signals.h"

// Weak, so that the library need not name the loader as a dependency.
#pragma weak _r_debug

namespace profrt::hooks {
namespace {

void OnExit(int, void*) { NoteExit({Next()._exit, __builtin_frame_address(0)}); }

// A program may have its own copy of `environ`, as Python does. If this library is deep-bound, it
// sees libc's instead, which then stays null. Returns the copy, or null if there is no such case.
char*** HiddenEnvironment() {
  if (environ != nullptr) return nullptr;
  auto* const in_use = static_cast<char***>(dlsym(_r_debug.r_map, "environ"));
  return in_use != &environ ? in_use : nullptr;
}

// glibc passes main's arguments to constructors.
[[gnu::constructor]] void OnLoad(int, char** argv, char**) {
  const int saved_errno = errno;
  Next();
  char*** const hidden = HiddenEnvironment();
  if (hidden != nullptr) environ = *hidden;
  Load(argv, gperftools::ApplyVariables());
  static_cast<void>(AddConstructor(Stage::kRuntime, {signals::EndPausesInChild, nullptr}));
  gperftools::InstallSwitch();
  // Only lent, since the host may free it.
  if (hidden != nullptr) *hidden = std::exchange(environ, nullptr);
  // Registered before main starts, this runs after every destructor.
  on_exit(OnExit, nullptr);
  may_be_woken = config.mode == format::Mode::kWall;
  errno = saved_errno;
}

}  // namespace

// NOLINTBEGIN(bugprone-reserved-identifier)

// Every program refers to this, so linking with --as-needed keeps the library.
PROFRT_EXPORT int __libc_start_main(void* main, int argc, char** argv, void* init, void* fini,
                                    void* loader_fini, void* stack_end) {
  return Next().__libc_start_main(main, argc, argv, init, fini, loader_fini, stack_end);
}

PROFRT_EXPORT void _exit(int status) {
  NoteExit({Next()._exit, __builtin_frame_address(0)});
  Next()._exit(status);
  __builtin_unreachable();
}

PROFRT_EXPORT void _Exit(int status) noexcept { _exit(status); }

// NOLINTEND(bugprone-reserved-identifier)

}  // namespace profrt::hooks
