// What the exec hooks share with the hook on syscall().
//
// Signal safety: may be called in a handler or a fresh child.
#ifndef PROFRT_HOOKS_EXEC_H_
#define PROFRT_HOOKS_EXEC_H_

#include <cstdint>

#include "runtime/base/syscall.h"
#include "runtime/lifecycle/exit.h"
#include "runtime/lifecycle/fork.h"

namespace profrt::hooks {

using SyscallForwarder = int64_t (*)(int64_t number, const SyscallArgs& args);

// For SYS_execve and SYS_execveat.
int64_t Exec(SyscallForwarder forward, int64_t number, SyscallArgs args);

}  // namespace profrt::hooks

#endif  // PROFRT_HOOKS_EXEC_H_
