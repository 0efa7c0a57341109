// Readies the profiler for a seccomp filter that the host is about to install.
//
// Signal safety: may be called in a handler or a fresh child.
#ifndef PROFRT_RUNTIME_RESTRICTIONS_CONFINEMENT_H_
#define PROFRT_RUNTIME_RESTRICTIONS_CONFINEMENT_H_

#include <linux/filter.h>

#include <cstdint>
#include <span>

#include "absl/functional/function_ref.h"
#include "runtime/base/sandbox.h"

namespace profrt {

// Calls `install`, which returns whether the kernel took the filter.
void Confine(std::span<const sock_filter> program, sandbox::Scope scope,
             absl::FunctionRef<bool()> install);

// The program that SECCOMP_MODE_STRICT amounts to.
std::span<const sock_filter> StrictModeProgram();

}  // namespace profrt

#endif  // PROFRT_RUNTIME_RESTRICTIONS_CONFINEMENT_H_
