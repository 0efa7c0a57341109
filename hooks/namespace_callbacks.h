// SIGEV_THREAD callbacks that the libc of a dlmopen namespace runs, on threads that no hook sees.
// Each is replaced by a numbered detour that enters the thread first.
//
// Signal safety: not for a handler or a fresh child.
#ifndef PROFRT_HOOKS_NAMESPACE_CALLBACKS_H_
#define PROFRT_HOOKS_NAMESPACE_CALLBACKS_H_

#include <csignal>
#include <cstddef>

#include "hooks/detour_x86_64.h"

namespace profrt::hooks {

inline constexpr size_t kCallbackDetours = 64;

// Uses the detours from `first_detour` on, which must lead to EnterCallback().
void RedirectCallback(sigevent& event, size_t first_detour);

// `index` counts from that first detour.
Detour EnterCallback(size_t index);

}  // namespace profrt::hooks

#endif  // PROFRT_HOOKS_NAMESPACE_CALLBACKS_H_
