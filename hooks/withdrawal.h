// Takes hooks back out of the host's way, where they would do harm.
//
// Signal safety: not for a handler or a fresh child. Call these from a constructor.
#ifndef PROFRT_HOOKS_WITHDRAWAL_H_
#define PROFRT_HOOKS_WITHDRAWAL_H_

namespace profrt::hooks {

// For a C library that we cannot work with. The host's calls go straight to it from now on.
void WithdrawAllHooks();

// Before glibc 2.34, gnulib and others take a weak import of pthread_cancel that is not null as a
// sign that libpthread is there, and then call functions that are null. This makes such an import
// null, as it would have been without our hook. Call it before any part of libc is loaded.
void UnbindFromAbsentParts();

}  // namespace profrt::hooks

#endif  // PROFRT_HOOKS_WITHDRAWAL_H_
