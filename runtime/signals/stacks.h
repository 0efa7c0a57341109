// The alternate signal stack. The kernel is given ours, so that a sample needs no room on a nearly
// full stack, nor on an alternate one that the host has made too small or has freed. The host's is
// only remembered, and the frames of its SA_ONSTACK handlers are moved to where it expects them.
//
// Signal safety: everything here may be called in a handler or a fresh child, for its own thread.
#ifndef PROFRT_RUNTIME_SIGNALS_STACKS_H_
#define PROFRT_RUNTIME_SIGNALS_STACKS_H_

#include <csignal>
#include <cstddef>
#include <cstdint>
#include <span>

#include "absl/functional/function_ref.h"

namespace profrt::signals {

// `thread_stack` is the thread's ordinary one. The kernel hears of `ours` only if `tell_kernel`.
void UseStack(std::span<std::byte> ours, uintptr_t thread_stack_begin, uintptr_t thread_stack_end,
              bool tell_kernel);

// False if the kernel may still deliver signals on our stack, which must then not be reused.
[[nodiscard]] bool ReleaseStack();

// sigaltstack, as the host believes it to be. Returns 0 or an errno value.
int ChangeHostStack(const stack_t* wanted, stack_t* old);

// Moves a host handler's frame off our stack, if it belongs elsewhere. Returns the shift.
intptr_t PlaceHostFrame(uintptr_t frame, ucontext_t& context, bool wants_alternate);

// Call before the host switches to `context`.
void NoteSwitchTo(const ucontext_t& context);

// Whether the caller is on the host's alternate stack, which the kernel does not know of.
bool IsOnHiddenHostStack();

bool IsOnOurStack();

// For work that needs more room than the caller's stack may have left.
void RunOnOurStack(absl::FunctionRef<void()> work);
// For a thread that has no stack of ours, or may not use it: on the given one, or on a new one.
void RunOnStack(std::span<std::byte> stack, absl::FunctionRef<void()> work);
void RunOnSpareStack(absl::FunctionRef<void()> work);

}  // namespace profrt::signals

#endif  // PROFRT_RUNTIME_SIGNALS_STACKS_H_
