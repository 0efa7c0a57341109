// The start and the end of a process.

#include <atomic>
#include <utility>

#include "hooks/next.h"
#include "hooks/withdrawal.h"
#include "runtime/api/gperftools.h"
#include "runtime/base/placement.h"
#include "runtime/base/text.h"
#include "runtime/exec/handover.h"
#include "runtime/libc/modules.h"
#include "runtime/libc/program.h"
#include "runtime/libc/symbols.h"
#include "runtime/lifecycle/exit.h"
#include "runtime/load/load.h"
#include "runtime/settings/config.h"
#include "runtime/settings/run_variable.h"
#include "runtime/signals/kernel_traits.h"
#include "runtime/sources/sources.h"

namespace profrt::hooks {
namespace {

PROFRT_FORK_PATH void OnExit(int, void*) {
  NoteExit({Next()._exit, OwnCallFrame()});
  std::atomic_signal_fence(std::memory_order_seq_cst);  // A tail call would give that frame up.
}

// A program may have its own copy of `environ`, as Python does. If this library is deep-bound, it
// sees libc's instead, which then stays null. Returns the copy, or null if there is no such case.
char*** HiddenEnvironment() {
  if (environ != nullptr) return nullptr;
  const link_map& holder = *libc::FindDefiner(libc::ProgramMap(), "environ");
  auto* const in_use = LoadedElf::SymbolsOf(holder).FindAs<char**>("environ");
  return in_use != &environ ? in_use : nullptr;
}

// Only the first such program of a tree says so, and only if it was asked to profile. Programs with
// another C library, which it may execute, still can.
void StepAside(std::string_view reason) {
  WithdrawAllHooks();
  const auto is_set = [](std::string_view name) {
    return !FindVariable(environ, name).value_or("").empty();
  };
  if (is_set("PROFRT_UNFIT") || (!is_set("PROFRT_OUT") && !is_set("CPUPROFILE"))) return;
  Complain({reason, ". Not profiling."});
  // Shells write to their entries.
  static constinit char entry[] = "PROFRT_UNFIT=1";
  PutVariable(entry);
}

void Start(char** argv) {
  UnbindFromAbsentParts();
  char*** const hidden = HiddenEnvironment();
  if (hidden != nullptr) environ = *hidden;
  Load(argv, gperftools::ApplyVariables());
  signals::kernel_traits = signals::ReadKernelTraits(!SignalMayCutWaits());
  SpareGoExec();
  gperftools::InstallSwitch();
  // Only lent, since the host may free it.
  if (hidden != nullptr) *hidden = std::exchange(environ, nullptr);
  libc::CallAtExit(OnExit);
}

[[gnu::constructor]] void OnLoad(int, char** argv, char**) {
  const int saved_errno = errno;
  Next();
  const std::string_view unfit = libc::WhyUnfit();
  unfit.empty() ? Start(libc::ProgramArguments(argv)) : StepAside(unfit);
  errno = saved_errno;
}

}  // namespace

// NOLINTBEGIN(bugprone-reserved-identifier)

// Every program refers to this, so linking with --as-needed keeps the library.
PROFRT_EXPORT int __libc_start_main(void* main, int argc, char** argv, void* init, void* fini,
                                    void* loader_fini, void* stack_end) {
  return Next().__libc_start_main(libc::PrepareMain(main, argv), argc, argv, init, fini,
                                  loader_fini, stack_end);
}

PROFRT_EXPORT PROFRT_FORK_PATH void _exit(int status) {
  NoteExit({Next()._exit, OwnCallFrame()});
  Next()._exit(status);
  __builtin_unreachable();
}

PROFRT_EXPORT void _Exit(int status) noexcept { _exit(status); }

// NOLINTEND(bugprone-reserved-identifier)

}  // namespace profrt::hooks
