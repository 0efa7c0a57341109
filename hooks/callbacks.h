// glibc runs SIGEV_THREAD callbacks on threads that it starts without pthread_create. Each callback
// is replaced by a stub that enters the thread first. Stubs are per function and not per request,
// so the host's value passes through untouched and nothing has a lifetime.
//
// Signal safety: not for a handler or a fresh child.
#ifndef PROFRT_HOOKS_CALLBACKS_H_
#define PROFRT_HOOKS_CALLBACKS_H_

#include <csignal>

#include "runtime/signals/host_signals.h"

namespace profrt::hooks {

void RedirectCallback(sigevent& event);

// For calls that copy the event.
template <typename Call>
auto WithRedirectedEvent(const sigevent* event, const Call& call) {
  if (event == nullptr) return call(nullptr);
  sigevent copy = *event;
  RedirectCallback(copy);
  const auto result = call(&copy);
  // Newer versions of glibc install a handler of their own on the reserved signal here.
  if (copy.sigev_notify == SIGEV_THREAD) signals::ReclaimOwnedSignals();
  return result;
}

}  // namespace profrt::hooks

#endif  // PROFRT_HOOKS_CALLBACKS_H_
