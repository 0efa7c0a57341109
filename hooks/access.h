// What the hooks on changes of user and root, and on closing descriptors, share with other hooks.
//
// Signal safety: may be called in a handler or a fresh child.
#ifndef PROFRT_HOOKS_ACCESS_H_
#define PROFRT_HOOKS_ACCESS_H_

#include <cstdint>
#include <optional>

#include "hooks/exec.h"
#include "runtime/store/kept_descriptor.h"

namespace profrt::hooks {

bool SparesKeptDescriptor();

// Whether a call of close() is to succeed without closing anything.
inline bool SparesFromClose(int fd) {
  return fd == kept_descriptor::last_number.load(std::memory_order_relaxed) &&
         SparesKeptDescriptor();
}

// For the hook on syscall(). Empty if the call is none of those that access.cc hooks.
std::optional<int64_t> InterceptAccessCall(SyscallForwarder forward, int64_t number,
                                           SyscallArgs args);

}  // namespace profrt::hooks

#endif  // PROFRT_HOOKS_ACCESS_H_
