// The reserved signal is never really blocked. Those that the host sends while it believes so are
// held here, for the thread that got them, until it unblocks or waits for them.
//
// Signal safety: everything here may be called in a handler or a fresh child.
#ifndef PROFRT_RUNTIME_SIGNALS_HELD_H_
#define PROFRT_RUNTIME_SIGNALS_HELD_H_

#include <csignal>
#include <optional>

namespace profrt::signals {

// For a handler that has every signal blocked. Past eight, it merges with those already held.
void Hold(const siginfo_t& info);

bool IsAnyHeld();

// The oldest.
std::optional<siginfo_t> TakeHeld();

// Hands them all back to the kernel.
void ReleaseHeld();

}  // namespace profrt::signals

#endif  // PROFRT_RUNTIME_SIGNALS_HELD_H_
