#include "runtime/sources/perf_permit.h"

#include <sys/prctl.h>

#include "runtime/clock/signal_quota.h"
#include "runtime/signals/host_signals.h"
#include "runtime/threads/thread.h"

namespace profrt {

int PrepareForPerfEvent(const Session& session, size_t signals) {
  // Under a filter that we have not seen, such as systemd's or a container's, asking could be
  // fatal.
  if (Shared(session.store.header().inherited_filters) != 0 ||
      (!sandbox::IsActive() && Syscall(SYS_prctl, PR_GET_SECCOMP) != 0)) {
    return EPERM;
  }
  // The SIGIO that tells of a full queue takes a place there too, for as long as it is blocked.
  if (IsSignalQuotaTiny()) return EAGAIN;
  if (const int error = signals::Own(SIGIO); error != 0) return error;
  return HasSignalsToSpare(thread_registry.size(), signals) ? 0 : EAGAIN;
}

bool MayKeepPerfEvent(int signo) {
  return IsProfiling() && signals::SamplingSignal() == signo && !IsSignalQuotaTiny();
}

// The host's own SIGIO looks the same, but is one that it has a handler for.
bool IsQueueOverflow(const siginfo_t& info) {
  return info.si_code == SI_KERNEL && !signals::HostHandles(SIGIO);
}

}  // namespace profrt
