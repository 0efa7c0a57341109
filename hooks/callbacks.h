// glibc runs SIGEV_THREAD callbacks on threads that it starts without pthread_create. Each callback
// is replaced by a stub that enters the thread first. Stubs are per function and not per request,
// so the host's value passes through untouched and nothing has a lifetime.
//
// Signal safety: not for a handler or a fresh child.
#ifndef PROFRT_HOOKS_CALLBACKS_H_
#define PROFRT_HOOKS_CALLBACKS_H_

#include <csignal>

namespace profrt::hooks {

void RedirectCallback(sigevent& event);

}  // namespace profrt::hooks

#endif  // PROFRT_HOOKS_CALLBACKS_H_
