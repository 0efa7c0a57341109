// Calls through syscall() that may wait.
//
// Signal safety: may be called in a handler or a fresh child.
#ifndef PROFRT_HOOKS_RAW_WAITS_H_
#define PROFRT_HOOKS_RAW_WAITS_H_

#include <cstdint>
#include <optional>

#include "runtime/base/syscall.h"

namespace profrt::hooks {

// Makes the call, which wall mode's signal then leaves as it is. Empty, with no call made, if it is
// not of a kind that waits.
std::optional<int64_t> MakeRawWait(int64_t number, const SyscallArgs& args);

}  // namespace profrt::hooks

#endif  // PROFRT_HOOKS_RAW_WAITS_H_
