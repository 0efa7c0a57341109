// Leaves the host its share of RLIMIT_SIGPENDING.
//
// Each timer holds one of the signals that its user may have queued, over all processes. Under a
// small limit ours could take them all, and the host's own timer_create and sigqueue would fail.
//
// Signal safety: everything here may be called in a handler or a fresh child.
#ifndef PROFRT_RUNTIME_CLOCK_SIGNAL_QUOTA_H_
#define PROFRT_RUNTIME_CLOCK_SIGNAL_QUOTA_H_

#include <cstddef>

namespace profrt {

// The kernel's default is one for each 256 KiB of memory.
inline constexpr size_t kSmallSignalQuota = 2048;

// Call when the limit may have changed.
void ReadSignalQuota();

bool IsSignalQuotaSmall();
// Whether the host may well use all of it.
bool IsSignalQuotaTiny();

// Whether the timers of `threads` are surely few beside the limit.
bool IsSignalQuotaAmple(size_t threads);

// Whether the host still has its share, with `more` timers of ours added to those of `threads`.
// Unless the limit is ample, finding out takes that share for a moment.
bool HasSignalsToSpare(size_t threads, size_t more);

}  // namespace profrt

#endif  // PROFRT_RUNTIME_CLOCK_SIGNAL_QUOTA_H_
