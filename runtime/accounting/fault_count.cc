#include "runtime/accounting/fault_count.h"

#include <sys/resource.h>

#include <atomic>

#include "runtime/base/hash.h"
#include "runtime/threads/thread.h"

namespace profrt {
namespace {

constinit std::atomic<uint64_t> counting_for = 0;  // A hash of the run and the fork epoch.
constinit std::atomic<int64_t> reported = 0;
constinit std::atomic<bool> was_paused = false;

int64_t FaultsOf(int who) {
  rusage usage = {};
  return Syscall(SYS_getrusage, who, &usage) == 0 ? usage.ru_minflt + usage.ru_majflt : -1;
}

}  // namespace

int64_t ThreadFaults() { return FaultsOf(RUSAGE_THREAD); }

void StartFaultCount(const Session& session) {
  const uint64_t key = Mix(session.store.run_token(), ForkEpoch());
  if (counting_for == key) return;
  reported = std::max<int64_t>(FaultsOf(RUSAGE_SELF), 0);
  counting_for = key;
}

void StopFaultCount() { counting_for = 0; }

void ReportFaults(const Session& session) {
  if (counting_for == 0) return;
  if (const int64_t added = Raise(reported, FaultsOf(RUSAGE_SELF)); added != 0)
    Shared(session.store.header().real_faults) += added;
}

void FollowPauseInFaultCount(const Session& session, bool is_paused, bool has_sampled_them) {
  if (!was_paused.exchange(is_paused) && is_paused && has_sampled_them)
    return ReportFaults(session);
  Raise(reported, FaultsOf(RUSAGE_SELF));
}

}  // namespace profrt
