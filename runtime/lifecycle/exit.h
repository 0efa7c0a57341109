// How a program ends, by exit or by exec, and how a parent learns that a child has.
//
// Signal safety: everything here may be called in a handler or a fresh child.
#ifndef PROFRT_RUNTIME_LIFECYCLE_EXIT_H_
#define PROFRT_RUNTIME_LIFECYCLE_EXIT_H_

#include <sys/types.h>

#include <cstdint>

#include "runtime/accounting/load_and_exit.h"

namespace profrt {

void PrepareExec();
void ResumeAfterFailedExec();

void NoteReaped(pid_t child, int64_t used_ns);
void NoteExit(ExitCall call = {});

}  // namespace profrt

#endif  // PROFRT_RUNTIME_LIFECYCLE_EXIT_H_
