// What the hooks on limited resources share with other hooks.
//
// Signal safety: only for the host's own calls. These may come from its handlers or a fresh child,
// but under a small limit they can wait for other threads to run.
#ifndef PROFRT_HOOKS_LIMITS_H_
#define PROFRT_HOOKS_LIMITS_H_

#include <cerrno>
#include <climits>
#include <cstdint>

#include "runtime/base/syscall.h"
#include "runtime/clock/signal_quota.h"
#include "runtime/lifecycle/fork.h"
#include "runtime/sources/sources.h"

namespace profrt::hooks {

// `limit` is the address of the new one, or 0.
void BeforeLimitChange(int resource, uint64_t limit);
// Returns `result`, which is 0 if the limit has changed.
int AfterLimitChange(int resource, int result);

enum class Queued { kSignal, kTimer };

// For a call that takes one of RLIMIT_SIGPENDING, and returns 0 or an errno value. If none is left,
// the host gets one of those that our timers hold, even if it must wait a moment for that.
template <typename Call>
int WithQueuedSignal(Queued what, const Call& call) {
  const int saved_errno = errno;
  int error = call();
  // Under an ordinary limit, a host that cannot queue a signal has flooded a queue. It would only
  // do so again, until we had no timer left.
  int attempts = what == Queued::kTimer ? 1 : 0;
  if (IsSignalQuotaSmall()) attempts = INT_MAX;
  while (error == EAGAIN && attempts-- > 0 && !IsInVfork() && SurrenderOneTimer()) {
    errno = saved_errno;
    error = call();
  }
  if (error == EAGAIN && IsSignalQuotaSmall()) {
    AwaitBriefly([&] {
      if (!MaySurrenderedSignalBeQueued()) return true;
      errno = saved_errno;
      return (error = call()) != EAGAIN;
    });
  }
  return error;
}

}  // namespace profrt::hooks

#endif  // PROFRT_HOOKS_LIMITS_H_
