#include "runtime/clock/signal_quota.h"

#include <sys/resource.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>
#include <csignal>

#include "runtime/base/placement.h"
#include "runtime/base/syscall.h"

namespace profrt {
namespace {

// The host's share is half of the limit, up to this.
constexpr rlim_t kMaxShare = 32;

constinit std::atomic<rlim_t> limit = RLIM_INFINITY;

}  // namespace

void ReadSignalQuota() {
  rlimit now = {};
  if (Syscall(SYS_prlimit64, 0, RLIMIT_SIGPENDING, nullptr, &now) == 0) limit = now.rlim_cur;
}

PROFRT_FORK_PATH bool IsSignalQuotaSmall() {
  return limit.load(std::memory_order_relaxed) < kSmallSignalQuota;
}

bool IsSignalQuotaTiny() { return limit <= 2 * kMaxShare; }

PROFRT_FORK_PATH bool IsSignalQuotaAmple(size_t threads) {
  return !IsSignalQuotaSmall() && threads < limit / 8;
}

PROFRT_FORK_PATH bool HasSignalsToSpare(size_t threads, size_t more) {
  if (IsSignalQuotaAmple(threads) || !IsAllowed(SYS_timer_delete, 0)) return true;
  // Only /proc tells how many are in use, and a child opens nothing. So take them, and give them
  // back.
  std::array<int32_t, kMaxShare + 1> ids;
  const size_t wanted =
      std::min<size_t>(std::min<size_t>(limit - limit / 2, kMaxShare) + more, ids.size());
  sigevent silent = {};
  silent.sigev_notify = SIGEV_NONE;
  size_t taken = 0;
  int error = 0;
  while (taken < wanted && error == 0) {
    error = ErrorOf(Syscall(SYS_timer_create, CLOCK_MONOTONIC, &silent, &ids[taken]));
    if (error == 0) ++taken;
  }
  while (taken > 0) Syscall(SYS_timer_delete, ids[--taken]);
  return error != EAGAIN;
}

}  // namespace profrt
