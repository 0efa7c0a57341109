// On x86-64, gVisor replaces the instructions of a system call by a jump to code of its own, once
// it has seen them run. The registers then no longer show that a signal has met a call.
//
// Signal safety: may be called in a handler.
#ifndef PROFRT_RUNTIME_ARCH_GVISOR_PATCHED_CALLS_H_
#define PROFRT_RUNTIME_ARCH_GVISOR_PATCHED_CALLS_H_

#include <ucontext.h>

namespace profrt {

// If `context` is at such a call, leaves it as the real instruction would have. It reads the code
// there, which under gVisor no protection key can hide.
void MarkPatchedCall(ucontext_t& context);

}  // namespace profrt

#endif  // PROFRT_RUNTIME_ARCH_GVISOR_PATCHED_CALLS_H_
