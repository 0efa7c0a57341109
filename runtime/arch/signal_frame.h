// The kernel's signal frame, and the few things about it that need assembly.
//
// Signal safety: everything here may be called in a handler or a fresh child.
#ifndef PROFRT_RUNTIME_ARCH_SIGNAL_FRAME_H_
#define PROFRT_RUNTIME_ARCH_SIGNAL_FRAME_H_

#include <ucontext.h>

#include <csignal>
#include <cstddef>
#include <cstdint>
#include <optional>

#include "runtime/arch/context.h"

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

// Whether the kernel built this frame. A sanitizer calls handlers itself, with copies.
bool IsKernelFrame(uintptr_t frame, const ucontext_t& context);

// The context within a frame that the kernel built.
ucontext_t& ContextInFrame(uintptr_t frame);

// Copies the frame, which runs from `frame` to `top`, to just below `new_top`. Returns the shift.
intptr_t MoveFrame(uintptr_t frame, uintptr_t top, uintptr_t new_top);

// When the host's own timer fires on the same tick as ours, the kernel builds its handler's frame
// and ours on top, before either has run. This is what the first of such signals interrupted.
const ucontext_t& BelowUnstartedHandlers(const ucontext_t& context);

// For a context at the start of ProfrtSignalEntry, whose frame has been moved.
void FollowMovedFrame(ucontext_t& context, intptr_t shift);

}  // namespace profrt::signals

#endif  // PROFRT_RUNTIME_ARCH_SIGNAL_FRAME_H_
