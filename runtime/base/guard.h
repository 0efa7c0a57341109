// Runs code that may fault, and abandons it if it does.
//
// No check can make our reads and writes safe. Another thread may unmap a page just after it was
// probed, and the profile may be truncated or lose its disk between any two instructions. So such
// code runs under a recovery point, and the handler of SIGSEGV and SIGBUS resumes there
// (runtime/signals/faults.h, which also gives the conditions for that handler to run).
//
// Signal safety: everything here may be called in a handler or a fresh child.
#ifndef PROFRT_RUNTIME_BASE_GUARD_H_
#define PROFRT_RUNTIME_BASE_GUARD_H_

#include <ucontext.h>

#include <cstdint>
#include <utility>

#include "runtime/arch/recovery.h"

namespace profrt {

struct GuardState {
  uintptr_t recovery_point;  // A stack pointer; 0 outside Guarded().
  uintptr_t fault_address;   // Of the latest fault that was recovered from.
};
extern constinit thread_local GuardState guard_state;

// False if `work` faulted. No destructor within it runs then, so it must hold no lock or gate in a
// local object. It must stay on the caller's stack. Calls may nest.
template <typename Work>
[[nodiscard]] bool Guarded(const Work& work) {
  return ProfrtRunGuarded(
      &work, [](const void* arg) __attribute__((hot)) { (*static_cast<const Work*>(arg))(); },
      &guard_state.recovery_point);
}

// For the host's code, whose faults are its own.
template <typename Work>
auto Unguarded(const Work& work) {
  const uintptr_t recovery_point = std::exchange(guard_state.recovery_point, 0);
  const auto result = work();
  guard_state.recovery_point = recovery_point;
  return result;
}

// Leaves the innermost Guarded() as if `address` had faulted. Returns if there is none.
void AbandonGuarded(const void* address);

// For the handler of a fault at `address`: if it came within Guarded(), makes `context` resume at
// the recovery point and returns true.
bool RecoverFromFault(const void* address, ucontext_t& context);

}  // namespace profrt

#endif  // PROFRT_RUNTIME_BASE_GUARD_H_
