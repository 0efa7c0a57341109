#include "runtime/load/load.h"

#include <sys/auxv.h>
#include <unistd.h>

#include "runtime/exec/handover.h"
#include "runtime/lifecycle/fork.h"
#include "runtime/lifecycle/sampling_signal.h"
#include "runtime/lifecycle/start_stop.h"
#include "runtime/lifecycle/thread.h"
#include "runtime/lifecycle/watched_call.h"
#include "runtime/sample/title.h"
#include "runtime/session/file_use.h"
#include "runtime/session/hooking.h"
#include "runtime/settings/own_config.h"
#include "runtime/settings/preloading.h"
#include "runtime/settings/run_variable.h"
#include "runtime/signals/host_signals.h"
#include "runtime/signals/stacks.h"
#include "runtime/sources/sampling_timer.h"
#include "runtime/sources/sources.h"
#include "runtime/store/kept_descriptor.h"

namespace profrt {
namespace {

// Any other refusal may pass, and is left to the report.
void ReportMissingTimers() {
  if (current_thread == nullptr || !SamplingTimer::Of(*current_thread).refusal()) return;
  uint64_t error = 0;
  WithFile([&](const Session& session) {
    error = Shared(session.store.header().losses[format::kTimerRefused].error);
  });
  if (error == ENOSYS) Complain({"this kernel has no POSIX timers, so there will be no samples."});
}

void StartFirst(std::string_view path_variable, std::string_view path) {
  PinAskedPath(path_variable, path);
  if (!config.ReportProblem()) {
    const Result result =
        StartProfiling(path, {.predicate = {}, .counts_from_process_start = true});
    if (result.error == 0) return ReportMissingTimers();
    Complain({"cannot write ", path_variable, "=", path, ": ", result.cause, ". Not profiling."});
  }
  // So that descendants do not repeat the message.
  AnnounceRun({TreeToken(), UINT64_MAX, ""});
}

void Join(const InheritedRun& run, Result opened, Store store) {
  if (opened.error != 0) {
    // The file is another run's now, or has been damaged, which those who wrote to it have said.
    if (run.path.empty() || run.is_quiet || opened.error == ESTALE) return;
    Complain({"cannot join ", run.path, ": ", opened.cause, ". Not profiling."});
    return AnnounceRun({run.tree, run.filters, run.path, /*is_quiet=*/true});
  }
  if (config.ReportProblem()) return store.Unmap();
  const Result result = JoinInheritedFile(store, run.path);
  if (result.error == 0) return RememberRun(run);
  // The file itself tells of a sandbox's refusal.
  if (!sandbox::IsActive()) {
    Complain({"cannot join ", run.path, ": ", result.cause, ". Not profiling."});
  }
}

void RearmForSignal() {
  EnsureSetUp();
  ArmAllThreads();
}

}  // namespace

void Load(char** argv, std::string_view path_variable) {
  // A setuid program must not write where its caller says.
  char** const environment =
      getauxval(AT_SECURE) == 0 && !hooking.is_second_copy ? environ : nullptr;
  config.Read(environment);
  ChooseMode(config.mode);
  const std::string_view path =
      path_variable.empty() ? "" : FindVariable(environment, path_variable).value_or("");
  std::optional<InheritedRun> run = FindInheritedRun(environment, path_variable, path);
  NotePreloading(environment);
  Store inherited;
  Result opened;
  // Also one that is of no use here is found, so that it goes no further: a launcher may have
  // removed some of the variables. A linked program that is not asked to profile does not look.
  if (FindVariable(environment, kRunVariable) || !path.empty() ||
      IsInPreloadVariable(environment)) {
    kept_descriptor::FindInherited();
  }
  if (!path.empty() && !FindVariable(environment, kRunVariable)) run = RecoverRun(path);
  // Paths take more stack than a small RLIMIT_STACK leaves.
  if (run) RunOnNextThreadsStack([&] { opened = OpenInheritedFile(*run, inherited); });

  EnsureSetUp();
  // Chosen now, so that children that start profiling one by one know each other's file.
  TreeToken();
  NoteArguments(argv);
  // With no hooks to warn us, only the reserved signal is safe from the host.
  signals::Prefer(hooking.is_hooked ? config.signo : signals::kReserved,
                  {TakeSignal, RearmForSignal, EndWatchedCall});

  if (!run && path.empty()) return ReviewAccess();
  signals::RunOnOurStack([&] {
    run ? Join(*run, opened, inherited) : StartFirst(path_variable, path);
    ReviewAccessAtLoad(argv);
  });
}

}  // namespace profrt
