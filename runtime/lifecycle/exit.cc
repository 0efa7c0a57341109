#include "runtime/lifecycle/exit.h"

#include "runtime/accounting/missed_threads.h"
#include "runtime/base/placement.h"
#include "runtime/lifecycle/fork.h"
#include "runtime/lifecycle/thread.h"
#include "runtime/session/file_use.h"
#include "runtime/signals/host_signals.h"
#include "runtime/sources/sources.h"

namespace profrt {
namespace {

[[gnu::noinline]] void ReportExit(ExitCall call) {
  WithFileOnOurStack([&](const Session& session) {
    if (!cpu_reporter.SettleAtExit(session.store)) return;
    CountMissedThreads(session, HasDeparted);
    LeaveExitStack(session, call);
  });
}

}  // namespace

void PrepareExec() {
  if (IsInVfork()) return;
  EnsureSetUp();
  SettleAllThreads(Ending::kSamplingStops);
  WithFile([](const Session& session) { cpu_reporter.SettleAtExec(session.store); });
  signals::RevealToExec();
}

void ResumeAfterFailedExec() {
  if (!IsInVfork()) signals::Conceal();
}

void NoteReaped(pid_t child, int64_t used_ns) {
  if (IsInVfork()) return;
  WithFile([&](const Session& session) {
    CountExitTime(session, child, cpu_reporter.NoteReaped(session.store, child, used_ns));
  });
}

PROFRT_FORK_PATH void NoteExit(ExitCall call) {
  if (IsInVfork() || !IsProfiling()) return;
  EnsureSetUp();
  SettleAllThreads(Ending::kProcessExits);
  if (!cpu_reporter.LeavesExitToParent()) ReportExit(call);
}

}  // namespace profrt
