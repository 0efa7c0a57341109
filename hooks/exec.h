// What the exec hooks share with the hook on syscall().
//
// Signal safety: may be called in a handler or a fresh child.
#ifndef PROFRT_HOOKS_EXEC_H_
#define PROFRT_HOOKS_EXEC_H_

#include "runtime/profiler/process_life.h"
#include "runtime/signals/host_signals.h"

namespace profrt::hooks {

template <typename Function, typename... Args>
auto Exec(Function next, Args... args) {
  if (IsInVfork()) signals::RevealToExecInVfork();
  PrepareExec();
  const auto result = next(args...);
  ResumeAfterFailedExec();
  return result;
}

}  // namespace profrt::hooks

#endif  // PROFRT_HOOKS_EXEC_H_
