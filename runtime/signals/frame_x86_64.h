// The kernel's signal frame, and the few things about it that need assembly.
//
// Signal safety: everything here may be called in a handler or a fresh child.
#ifndef PROFRT_RUNTIME_SIGNALS_FRAME_X86_64_H_
#define PROFRT_RUNTIME_SIGNALS_FRAME_X86_64_H_

#include <ucontext.h>

#include <csignal>
#include <cstdint>

namespace profrt::signals {

// rt_sigaction's structure.
struct Action {
  uintptr_t handler;
  uint64_t flags;
  uintptr_t restorer;
  uint64_t mask;
};
inline constexpr uint64_t kHasRestorer = 0x04000000;

// Where ProfrtSignalEntry goes next.
struct Route {
  uintptr_t handler;  // 0 to return from the signal.
  intptr_t shift;     // How far the frame was moved.
};

extern "C" {
// The handler that the kernel sees. It asks ProfrtRouteSignal, then jumps to the host's handler,
// which finds no frame of ours below it. `frame` is the stack pointer at entry.
void ProfrtSignalEntry();
Route ProfrtRouteSignal(int signo, siginfo_t* info, ucontext_t* context, uintptr_t frame);
void ProfrtSignalReturn();
void ProfrtCallOnStack(void* arg, void (*function)(void*), uintptr_t stack_top);
}

inline uintptr_t StackPointer(const ucontext_t& context) {
  return context.uc_mcontext.gregs[REG_RSP];
}
inline uintptr_t ProgramCounter(const ucontext_t& context) {
  return context.uc_mcontext.gregs[REG_RIP];
}

// glibc's control block holds its own address twice. Go without cgo, Wine and bare clones point the
// register elsewhere, and then none of our thread-local variables exist.
inline bool HasLibcThreadPointer() {
  uintptr_t block = 0;
  uintptr_t self = 0;
  asm volatile("mov %%fs:0, %0; mov %%fs:16, %1" : "=r"(block), "=r"(self));
  return block != 0 && block == self;
}

// Whether the kernel built this frame. A sanitizer calls handlers itself, with copies.
inline bool IsKernelFrame(uintptr_t frame, const ucontext_t& context) {
  return frame + sizeof(uintptr_t) == reinterpret_cast<uintptr_t>(&context);
}

// Copies the frame, which runs from `frame` to `top`, to just below `new_top`. Returns the shift.
intptr_t MoveFrame(uintptr_t frame, uintptr_t top, uintptr_t new_top);

// For a context at the start of ProfrtSignalEntry, whose frame has been moved.
void FollowMovedFrame(ucontext_t& context, intptr_t shift);

// What the thread was doing when the signal came.
enum class Interrupted {
  kUserCode,
  kFinishedCall,   // Leaving a system call, perhaps cut short with a partial result.
  kFailedCall,     // Leaving one with EINTR.
  kRestartingCall  // About to repeat one that the signal cut short.
};
Interrupted WhatWasInterrupted(const ucontext_t& context);

// Turns kRestartingCall into kFailedCall, if a signal could make that call fail so.
void FailInsteadOfRestarting(ucontext_t& context);

}  // namespace profrt::signals

#endif  // PROFRT_RUNTIME_SIGNALS_FRAME_X86_64_H_
