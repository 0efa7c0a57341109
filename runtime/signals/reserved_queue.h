// The reserved signal is never really blocked. Those that the host sends while it believes so are
// held here, for the thread that got them, until it unblocks or waits for them.
//
// Signal safety: everything here may be called in a handler or a fresh child.
#ifndef PROFRT_RUNTIME_SIGNALS_RESERVED_QUEUE_H_
#define PROFRT_RUNTIME_SIGNALS_RESERVED_QUEUE_H_

#include <csignal>
#include <optional>

namespace profrt::signals {

// For a handler that has every signal blocked. Past eight, it merges with those already held.
void QueueReserved(const siginfo_t& info);

bool IsReservedQueued();

// The oldest.
std::optional<siginfo_t> TakeQueuedReserved();

// Hands them all back to the kernel.
void SendQueuedReserved();

}  // namespace profrt::signals

#endif  // PROFRT_RUNTIME_SIGNALS_RESERVED_QUEUE_H_
