#include "runtime/accounting/owed_time.h"

#include <algorithm>

#include "runtime/base/placement.h"
#include "runtime/clock/vdso_clock.h"
#include "runtime/sample/sampler.h"
#include "runtime/session/file_use.h"

namespace profrt {
namespace {

// In samples.
constexpr int64_t kBriefLife = 4;

// A program's processes and its threads do different work.
std::atomic_ref<int64_t> PoolOf(const Session& session, Ending ending) {
  auto& pools = session.store.header().brief_pools_ns;
  const uint64_t kind = ending == Ending::kProcessExits ? 1 : 0;
  return Shared(pools[(session.program_hash * 2 + kind) % pools.size()]);
}

void CountUnseen(Thread& thread, format::Refusal refusal, int64_t owed_ns) {
  WithFile([&](const Session& session) {
    Shared(session.store.header().losses[refusal].unseen_ns) += std::max<int64_t>(owed_ns, 0);
  });
  BalanceOf(thread).Charge(owed_ns);
}

void AddToPool(Ending ending, int64_t owed_ns) {
  WithFile([&](const Session& session) {
    if (session.store.IsPaused()) return;
    TradeWithPool(PoolOf(session, ending), owed_ns, session.cpu_timer_period_ns(), false);
  });
}

void PayToLastStack(Thread& thread, Ending ending, bool is_brief, int64_t owed_ns) {
  WithFileOnOurStack([&](const Session& session) {
    if (session.store.IsPaused()) return;
    const int64_t sample_ns = session.cpu_timer_period_ns();
    // A stack from an earlier generation of the file is gone, and what it is owed goes to the pool.
    const bool has_stack = IsLastStackInFile(session, thread);
    const bool is_pooled = ending != Ending::kSamplingStops && (is_brief || !has_stack);
    const int64_t paid_ns =
        is_pooled ? TradeWithPool(PoolOf(session, ending), owed_ns, sample_ns, has_stack)
                  : owed_ns - owed_ns % sample_ns;
    // The thread may yet go on, as when an exec fails.
    if (paid_ns > 0 && ImputeToLastStack(session, thread, ValuesOfTime(session.store, paid_ns),
                                         is_pooled ? Origin::kPooled : Origin::kOverdue)) {
      BalanceOf(thread).PayInAdvance(paid_ns);
    }
  });
}

}  // namespace

PROFRT_FORK_PATH void TrackOwedTime(Thread& thread, bool is_new) {
  CpuBalance& balance = BalanceOf(thread);
  if (!IsProfiling()) {
    balance.Stop();
  } else if (balance.since_ns() == 0) {
    ForgetLastStack(thread);
    balance.Start(is_new ? 1 : ReadClock(ThreadCpuClock(thread.tid)));
  }
}

PROFRT_FORK_PATH void SettleOwedTime(Thread& thread, pid_t tid, Ending ending,
                                     std::optional<format::Refusal> refusal) {
  const Session& settings = SessionHolder::session();
  const CpuBalance& balance = BalanceOf(thread);
  // A predicate may have turned away the very time that is missing.
  const bool imputes = settings.counts_cpu_time && settings.predicate.accepts == nullptr;
  if (balance.since_ns() <= 0 || (!imputes && !refusal)) return;
  const int64_t sample_ns = settings.cpu_timer_period_ns();
  // Most very brief threads and children leave the file alone, which spares them page faults.
  const int64_t pooled_step_ns = sample_ns / 8;
  // Reading its CPU clock would be a sixth of all that such a thread costs.
  const int64_t now_ns = ending == Ending::kThreadExits && thread.made_ns > 0 ? MonotonicNs() : 0;
  if (now_ns > thread.made_ns && !refusal && !HasLastStack(thread) &&
      RoundAtRandom(now_ns - thread.made_ns, pooled_step_ns, now_ns) == 0) {
    return;
  }
  const int64_t cpu_ns = ReadClock(ThreadCpuClock(tid));
  const int64_t used_ns = cpu_ns - balance.since_ns();
  if (used_ns <= 0) return;
  const int64_t owed_ns = balance.Owed(cpu_ns);
  if (refusal) return CountUnseen(thread, *refusal, owed_ns);

  const bool is_brief = ending != Ending::kSamplingStops && used_ns < kBriefLife * sample_ns;
  if (HasLastStack(thread)) {
    if (is_brief || owed_ns >= sample_ns) PayToLastStack(thread, ending, is_brief, owed_ns);
  } else if (ending != Ending::kSamplingStops) {
    const int64_t rounded_ns =
        RoundAtRandom(std::max<int64_t>(owed_ns, 0), pooled_step_ns, now_ns > 0 ? now_ns : owed_ns);
    if (rounded_ns != 0) AddToPool(ending, rounded_ns);
  }
}

}  // namespace profrt
