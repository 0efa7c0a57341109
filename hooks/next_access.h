// More functions that hooks stand in front of, as in next.h.
//
// Signal safety: NextAccess() may be called in a handler or a fresh child once the library's
// constructors have run.
#ifndef PROFRT_HOOKS_NEXT_ACCESS_H_
#define PROFRT_HOOKS_NEXT_ACCESS_H_

#include "hooks/next.h"

// clang-format off
#define PROFRT_NEXT_ACCESS_FUNCTIONS(X)                                \
  X(setuid) X(seteuid) X(setreuid) X(setresuid) X(chroot) X(setns)     \
  X(close_range) X(closefrom) X(posix_spawn_file_actions_addclosefrom_np) X(popen)
// clang-format on

namespace profrt::hooks {

struct NextAccessFunctions {
#define PROFRT_DECLARE(name) decltype(&::name) name;  // NOLINT(bugprone-macro-parentheses)
  PROFRT_NEXT_ACCESS_FUNCTIONS(PROFRT_DECLARE)
#undef PROFRT_DECLARE
};

const NextAccessFunctions& NextAccess();

}  // namespace profrt::hooks

#endif  // PROFRT_HOOKS_NEXT_ACCESS_H_
