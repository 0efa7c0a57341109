// The kernel's signal frame, and the few things about it that need assembly.
//
// Signal safety: everything here may be called in a handler or a fresh child.
#ifndef PROFRT_RUNTIME_SIGNALS_FRAME_X86_64_H_
#define PROFRT_RUNTIME_SIGNALS_FRAME_X86_64_H_

#include <ucontext.h>

#include <csignal>
#include <cstddef>
#include <cstdint>
#include <optional>

namespace profrt::signals {

// rt_sigaction's structure.
struct Action {
  uintptr_t handler;
  uint64_t flags;
  uintptr_t restorer;
  uint64_t mask;
  bool operator==(const Action&) const = default;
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
Route ProfrtRouteSignal(int signo, siginfo_t* info, ucontext_t* context, uintptr_t frame,
                        size_t entry);
void ProfrtSignalReturn();
void ProfrtCallOnStack(const void* arg, void (*function)(const void*), uintptr_t stack_top);
}

// ProfrtSignalEntry can be entered at several addresses, and tells ProfrtRouteSignal which.
inline constexpr size_t kEntryCount = 12;
inline constexpr uintptr_t kEntrySpacing = 16;
inline uintptr_t EntryAddress(size_t entry) {
  return reinterpret_cast<uintptr_t>(&ProfrtSignalEntry) + entry * kEntrySpacing;
}
inline std::optional<size_t> EntryAt(uintptr_t address) {
  const uintptr_t offset = address - EntryAddress(0);
  if (offset % kEntrySpacing != 0 || offset >= kEntryCount * kEntrySpacing) return std::nullopt;
  return offset / kEntrySpacing;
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

// When the host's own timer fires on the same tick as ours, the kernel builds its handler's frame
// and ours on top, before either has run. This is what the first of such signals interrupted.
const ucontext_t& BelowUnstartedHandlers(const ucontext_t& context);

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

// Whether the thread comes from a page fault, and is about to repeat the instruction.
inline bool IsAfterFault(const ucontext_t& context) {
  constexpr greg_t kResumeFlag = 1 << 16;
  return (context.uc_mcontext.gregs[REG_EFL] & kResumeFlag) != 0;
}

// The call of a kRestartingCall or a kFailedCall. The number of a failed one is read from the code
// before it, so needs the guard; it is -1 if that is not plain.
struct SystemCall {
  int64_t number;
  int fd;  // Its first argument.
};
SystemCall InterruptedCall(const ucontext_t& context);

// Turns kFailedCall into kRestartingCall.
void RestartInsteadOfFailing(ucontext_t& context, int64_t number);

// Turns kRestartingCall into kFailedCall, if a signal could make that call fail so.
void FailInsteadOfRestarting(ucontext_t& context);

}  // namespace profrt::signals

#endif  // PROFRT_RUNTIME_SIGNALS_FRAME_X86_64_H_
