// What the registers that a signal has saved say of the thread, and contexts made up for samples
// that no signal took.
//
// Signal safety: everything here may be called in a handler or a fresh child.
#ifndef PROFRT_RUNTIME_ARCH_CONTEXT_H_
#define PROFRT_RUNTIME_ARCH_CONTEXT_H_

#include <ucontext.h>

#include <cstdint>

#include "runtime/arch/processor.h"

namespace profrt {

inline uintptr_t StackPointer(const ucontext_t& context) {
  return RegisterOf(context, kStackPointer);
}
inline uintptr_t ProgramCounter(const ucontext_t& context) {
  return RegisterOf(context, kProgramCounter);
}

ucontext_t ContextAt(uintptr_t pc, uintptr_t sp, uintptr_t fp);

// The context at the first instruction of `function`, had it been called in place of the function
// whose OwnCallFrame() is `frame`.
ucontext_t ContextAtEntry(uintptr_t function, const void* frame);

// Whether the thread pointer leads to our thread-local variables. It exists only with
// kAreThreadLocalsAbovePointer, where libc's control block has no word to be known by.
bool HasOwnThreadLocals();

// What the thread was doing when the signal came.
enum class Interrupted {
  kUserCode,
  kFinishedCall,   // Leaving a system call, perhaps cut short with a partial result.
  kFailedCall,     // Leaving one with EINTR.
  kRestartingCall  // About to repeat one that the signal cut short.
};
Interrupted WhatWasInterrupted(const ucontext_t& context);

// Whether the thread comes from a page fault, and is about to repeat the instruction.
bool IsAfterFault(const ucontext_t& context);
// For such a context: whether something other than a fault may have left it so. It needs the guard.
bool MayOnlySeemAfterFault(const ucontext_t& context);

// The call of a kRestartingCall or a kFailedCall. The result of a failed one has replaced its
// number or its first argument, which is then found by reading the code before it. That needs the
// guard, and gives -1 if the code is not plain.
struct SystemCall {
  int fd() const { return static_cast<int>(args[0]); }

  int64_t number;
  SyscallArgs args;
};
SystemCall InterruptedCall(const ucontext_t& context);

// Turns kFailedCall into kRestartingCall, and the reverse.
void RestartInsteadOfFailing(ucontext_t& context, const SystemCall& call);
void FailInsteadOfRestarting(ucontext_t& context);

}  // namespace profrt

#endif  // PROFRT_RUNTIME_ARCH_CONTEXT_H_
