// Resources of the host's that the profiler also uses: locked memory and queued signals.

#include "hooks/limits.h"

#include "hooks/next.h"
#include "hooks/readable.h"
#include "runtime/restrictions/memory_lock.h"

namespace profrt::hooks {

// Once the limit is lower, a perf event's signal could find no room.
void BeforeLimitChange(int resource, uint64_t limit) {
  if (resource != RLIMIT_SIGPENDING || limit == 0 || IsInVfork()) return;
  const rlimit* const wanted = Readable<const rlimit>(limit);
  if (wanted != nullptr && wanted->rlim_cur < kSmallSignalQuota) SpareAllSignals();
}

int AfterLimitChange(int resource, int result) {
  if (result == 0 && resource == RLIMIT_SIGPENDING && !IsInVfork()) ObeySignalQuota();
  return result;
}

PROFRT_EXPORT int mlockall(int flags) noexcept {
  return Outcome(
      LockAllMemory(flags, [](int real) { return Next().mlockall(real) == 0 ? 0 : errno; }));
}

PROFRT_EXPORT int setrlimit(libc::ResourceOrInt resource, const rlimit* limit) noexcept {
  BeforeLimitChange(resource, reinterpret_cast<uint64_t>(limit));
  return AfterLimitChange(resource, Next().setrlimit(resource, limit));
}

PROFRT_EXPORT int prlimit(pid_t pid, libc::Resource resource, const rlimit* limit,
                          rlimit* old) noexcept {
  BeforeLimitChange(resource, reinterpret_cast<uint64_t>(limit));
  return AfterLimitChange(resource, Next().prlimit(pid, resource, limit, old));
}

PROFRT_EXPORT int sigqueue(pid_t pid, int signo, sigval value) noexcept {
  return Outcome(WithQueuedSignal(
      Queued::kSignal, [&] { return Next().sigqueue(pid, signo, value) == 0 ? 0 : errno; }));
}

PROFRT_EXPORT int pthread_sigqueue(pthread_t handle, int signo, sigval value) noexcept {
  return WithQueuedSignal(Queued::kSignal,
                          [&] { return Next().pthread_sigqueue(handle, signo, value); });
}

}  // namespace profrt::hooks

PROFRT_ALIAS(setrlimit64, setrlimit);
PROFRT_ALIAS(prlimit64, prlimit);
