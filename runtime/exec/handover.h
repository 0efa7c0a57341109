// Lets a program that this process executes join the profile, even if it could not open the file.
//
// A container's entry point gives up root and then executes the server, which cannot open root's
// file. So just before it changes its user or its root, a process opens the file, and it keeps that
// descriptor if the path no longer serves. A static program, such as gosu, runs none of our code,
// so root gives it a descriptor in case it does the same, if its arguments name a program. A Go
// program executes past the hooks, so on the same condition it holds one that is inheritable.
//
// The descriptor is passed only to a program whose environment asks for this profile, and never to
// one that gains privileges. Where it is needed and cannot be had, the first such process of the
// tree says so. Whatever keeps a program from joining is noted in the file.
//
// Signal safety: everything here may be called in a handler or a fresh child, also after vfork.
#ifndef PROFRT_RUNTIME_EXEC_HANDOVER_H_
#define PROFRT_RUNTIME_EXEC_HANDOVER_H_

#include <sys/types.h>

#include <cstdint>

#include "absl/functional/function_ref.h"
#include "runtime/exec/next_program.h"

namespace profrt {

// Call at load.
void NotePreloading(char** environment);

// Call before anything that may put the file out of reach.
void KeepAccess();
// Call after it. Closes the descriptor unless it is needed.
void ReviewAccess();
// Call once profiling has started, or has failed to.
void ReviewAccessAtLoad(char* const* argv);

// Go executes past the hooks. Where the kernel would pass a pending sample on to the next program,
// and so end it, a Go program that can do that takes none. Call once the kernel's traits are known.
void SpareGoExec();

// The callbacks get the environment to use, which may be a copy of `environment`.
int64_t HandOverByExec(const ProgramName& name, char* const* environment,
                       absl::FunctionRef<int64_t(char* const*)> exec);
// `spawn` returns the child's pid, or 0. May wait, briefly.
void HandOverBySpawn(const ProgramName& name, char* const* environment,
                     absl::FunctionRef<pid_t(char* const*)> spawn);

// For the shell of system() and popen(), which libc reaps. These may wait, briefly.
enum class ShellCall { kReturnsAtOnce, kReturnsAtItsEnd };
void HandOverToShell(ShellCall call, absl::FunctionRef<void()> start);
// Call once after each HandOverToShell(), when that shell has been reaped or failed to start.
void NoteShellReaped();

}  // namespace profrt

#endif  // PROFRT_RUNTIME_EXEC_HANDOVER_H_
