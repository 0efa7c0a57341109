// Counts the time at the two ends of a program's life, which no signal can sample.
//
// Before our constructor come the exec, the dynamic loader and other libraries' constructors. That
// time is read from the clock and counted under the loader's entry point.
//
// After the last instruction the kernel frees the process, which for a PostgreSQL backend rivals
// the rest of a short life. A process that has been sampled leaves the stack of its exit in the
// file, with no time. The parent that reaps it learns how much it used after that, and counts it
// there. For one that was never sampled, a stack would be much of its cost, so it leaves only its
// title, and the time goes under _exit alone.
//
// Signal safety: everything here may be called in a handler or a fresh child.
#ifndef PROFRT_RUNTIME_ACCOUNTING_LOAD_AND_EXIT_H_
#define PROFRT_RUNTIME_ACCOUNTING_LOAD_AND_EXIT_H_

#include <sys/types.h>

#include <cstdint>

#include "runtime/session/session.h"

namespace profrt {

// Call at load, before any timer is armed.
void CountLoadTime(const Session& session, int64_t nanoseconds);

struct ExitCall {
  void (*function)(int) = nullptr;  // libc's _exit; null if the stack is not to be kept.
  const void* frame = nullptr;      // Of the hook that stands in for it.
};

// Call at load, with libc's _exit.
void NoteExitFunction(void (*function)(int));

void LeaveExitStack(const Session& session, ExitCall call);
void CountExitTime(const Session& session, pid_t child, int64_t nanoseconds);

}  // namespace profrt

#endif  // PROFRT_RUNTIME_ACCOUNTING_LOAD_AND_EXIT_H_
