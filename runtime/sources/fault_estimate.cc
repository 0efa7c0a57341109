#include "runtime/sources/fault_estimate.h"

#include <algorithm>

#include "runtime/accounting/fault_count.h"
#include "runtime/sample/code_locations.h"
#include "runtime/sample/sampler.h"
#include "runtime/sources/cpu_timer.h"

namespace profrt {
namespace {

using Found = FaultTally::Found;

format::Counters ValuesOf(int64_t faults) {
  return {static_cast<uint64_t>(faults), faults * PageSize()};
}

Found WhereTickFell(const ucontext_t& context, bool has_faulted) {
  if (IsOwnCode(ProgramCounter(context))) return Found::kUserCode;
  const format::FixedString state = KernelState(context);
  if (state == format::kSyscallText) return Found::kSystemCall;
  // Where the processor cannot tell, any code that runs while the count grows is suspect.
  if (state == format::kFaultText || (!kCanTellFaults && has_faulted)) return Found::kFault;
  return IsAfterFault(context) ? Found::kFaultOrString : Found::kUserCode;
}

bool AddToLastStack(const Session& session, Thread& thread, int64_t faults, Origin origin) {
  if (faults == 0 || !ImputeToLastStack(session, thread, ValuesOf(faults), origin)) return false;
  Shared(session.store.header().estimated_faults) += faults;
  return true;
}

}  // namespace

void EstimateAtTick(const Session& session, Thread& thread, const ucontext_t& context,
                    FaultTally& tally, int64_t count, int64_t ticks) {
  const FaultTally::Shares shares =
      tally.AtTick(count, WhereTickFell(context, tally.Growth(count) != 0), ticks, session.tick_ns);
  if (shares.last == 0 && shares.here == 0) return;
  AddToLastStack(session, thread, shares.last, Origin::kEstimated);
  if (shares.here != 0) {
    RecordValues(session, thread, context, ValuesOf(shares.here), format::kEmptyText,
                 Origin::kEstimated);
    Shared(session.store.header().estimated_faults) += shares.here;
  }
  tally.Skip(ThreadFaults());
}

// Most brief workers end with no tick in a fault. They leave their faults in a pool, for the next
// brief one that has a stack.
void SettleEstimate(const Session& session, Thread& thread, FaultTally& tally) {
  constexpr uint32_t kBriefSamples = 4;
  // Any process may have written anything there.
  constexpr int64_t kMaxDraw = 1 << 16;
  const int64_t rest = tally.TakeRest(ThreadFaults());
  // The host's predicate may have turned away the very faults that are left.
  if (session.predicate.accepts != nullptr) return;
  auto& pools = session.store.header().brief_pools_ns;
  const std::atomic_ref<int64_t> pool = Shared(pools[session.program_hash % pools.size()]);
  if (!IsLastStackInFile(session, thread)) {
    pool += rest;
    return;
  }
  AddToLastStack(session, thread, rest, Origin::kEstimated);
  if (SampleCount(thread) <= kBriefSamples)
    AddToLastStack(session, thread, std::clamp<int64_t>(pool.exchange(0), 0, kMaxDraw),
                   Origin::kPooled);
}

}  // namespace profrt
