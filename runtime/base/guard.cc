#include "runtime/base/guard.h"

#include "runtime/arch/context.h"

namespace profrt {

constinit thread_local GuardState guard_state = {};

void AbandonGuarded(const void* address) {
  if (guard_state.recovery_point == 0) return;
  guard_state.fault_address = reinterpret_cast<uintptr_t>(address);
  JumpToRecoveryPoint(guard_state.recovery_point);
}

bool RecoverFromFault(const void* address, ucontext_t& context) {
  // A thread made by a bare clone shares its creator's variables, but not its stack.
  constexpr uintptr_t kMaxGuardedStack = 64 << 10;
  if (guard_state.recovery_point == 0 ||
      guard_state.recovery_point - StackPointer(context) > kMaxGuardedStack) {
    return false;
  }
  guard_state.fault_address = reinterpret_cast<uintptr_t>(address);
  ResumeAtRecoveryPoint(context, guard_state.recovery_point);
  return true;
}

}  // namespace profrt
