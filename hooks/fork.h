// What the fork hooks share with the hook on syscall().
//
// Signal safety: may be called in a handler or a fresh child.
#ifndef PROFRT_HOOKS_FORK_H_
#define PROFRT_HOOKS_FORK_H_

#include <cstdint>

namespace profrt::hooks {

// Call before a clone. Returns whether the child is a copy of this process, and should call
// EnterClonedChild().
bool PrepareClone(uint64_t flags);
void EnterClonedChild(uint64_t flags);

}  // namespace profrt::hooks

#endif  // PROFRT_HOOKS_FORK_H_
