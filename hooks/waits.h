// Whether the hooks on waits have anything to do. They only forward outside wall mode.
#ifndef PROFRT_HOOKS_WAITS_H_
#define PROFRT_HOOKS_WAITS_H_

namespace profrt::hooks {

// True until the mode is known, as a thread may start a wait before that.
inline constinit bool may_be_woken = true;

}  // namespace profrt::hooks

#endif  // PROFRT_HOOKS_WAITS_H_
