// Brings to our hooks the calls of code that looks in libc first: a plugin opened with
// RTLD_DEEPBIND, or a program that asks libc's own handle for a function. The entries of libc's
// symbol table are pointed at the hooks, so whatever is bound later reaches them, lazily or not.
//
// Signal safety: not for a handler or a fresh child.
#ifndef PROFRT_HOOKS_REDIRECT_H_
#define PROFRT_HOOKS_REDIRECT_H_

namespace profrt::hooks {

// Each of these acts once, however often it is called.

// Call before such code is loaded.
void RedirectLibc();

// Call before a dlmopen.
void RedirectLibcCopies();

// For a library that was loaded too late to interpose. Only the making and cancelling of threads is
// redirected, and what would let us harm the host if we missed it: a seccomp filter, mlockall, and
// a new action for our signal. That holds also where they are bound already. Call it from a
// constructor.
void RedirectAfterLateLoad();

}  // namespace profrt::hooks

#endif  // PROFRT_HOOKS_REDIRECT_H_
