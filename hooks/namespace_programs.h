// How the libc of a dlmopen namespace starts programs and changes its user. That libc makes each
// call, as it has an environment of its own, and its own way of telling threads of a new user.
//
// Signal safety: may be called in a handler or a fresh child, also after vfork.
#ifndef PROFRT_HOOKS_NAMESPACE_PROGRAMS_H_
#define PROFRT_HOOKS_NAMESPACE_PROGRAMS_H_

#include <cstdint>

#include "absl/functional/function_ref.h"
#include "runtime/arch/detour.h"
#include "runtime/exec/handover.h"

namespace profrt::hooks {

// For execl and its kin. `run` gets the list as an array, and the word that follows the list.
int64_t WithListedArguments(const Arguments& arguments,
                            absl::FunctionRef<int64_t(uint64_t argv, uint64_t next)> run);

// Whether a search for a program finds the same one as in the host's environment.
bool HasHostsPath(char** environment);

// `exec` is the namespace's execve or execvpe, and `arguments` are for it.
int64_t ExecInNamespace(uintptr_t exec, bool is_searched, const Arguments& arguments);

// `start` is the namespace's system or popen.
int64_t StartShellInNamespace(uintptr_t start, ShellCall call, char** environment,
                              const Arguments& arguments);

// `change` sets one user, or else the real and the effective one first.
int64_t ChangeUserInNamespace(uintptr_t change, bool sets_one, const Arguments& arguments);

}  // namespace profrt::hooks

#endif  // PROFRT_HOOKS_NAMESPACE_PROGRAMS_H_
