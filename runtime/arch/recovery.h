// The jumps that runtime/base/guard.h is built on.
//
// Signal safety: everything here may be called in a handler or a fresh child.
#ifndef PROFRT_RUNTIME_ARCH_RECOVERY_H_
#define PROFRT_RUNTIME_ARCH_RECOVERY_H_

#include <ucontext.h>

#include <cstdint>

namespace profrt {

// Calls `work(arg)` and returns true. Meanwhile `*recovery_point` is a stack pointer from which
// either function below makes it return false.
extern "C" bool ProfrtRunGuarded(const void* arg, void (*work)(const void*),
                                 uintptr_t* recovery_point);

void JumpToRecoveryPoint(uintptr_t recovery_point);
void ResumeAtRecoveryPoint(ucontext_t& context, uintptr_t recovery_point);

}  // namespace profrt

#endif  // PROFRT_RUNTIME_ARCH_RECOVERY_H_
