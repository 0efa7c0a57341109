#include "runtime/profiler/remainder.h"

#include <algorithm>

#include "runtime/profiler/file_use.h"
#include "runtime/profiler/sampler.h"
#include "runtime/profiler/wall.h"

namespace profrt {
namespace {

// In samples.
constexpr int64_t kBriefLife = 4;
constexpr int64_t kNoiseInPool = 16;
constexpr int64_t kMaxPool = 256;
constexpr int64_t kMaxDraw = 8;

// Reading a clock is a large part of a tiny thread's cost, so after one, only every eighth is read.
constexpr int64_t kTinyLifeNs = 50'000;
constexpr uint32_t kTinyLivesPerReading = 8;

// For how many unsampled threads this one's reading stands; 0 if it is to be skipped.
int64_t TakeTurn() {
  if (++process.unread_exits < process.exits_per_reading) return 0;
  return process.unread_exits.exchange(0);
}

// Adds to the pool, and returns what a thread with a stack draws from it.
int64_t TradeWithPool(const Session& session, Ending ending, int64_t owed_ns, int64_t sample_ns,
                      bool has_stack) {
  auto& pools = session.store.header().brief_pools_ns;
  const std::atomic_ref<int64_t> pool = Shared(
      pools[(session.program_hash * 2 + (ending == Ending::kProcessExits ? 1 : 0)) % pools.size()]);
  const int64_t pooled_ns = pool.fetch_add(owed_ns);
  // Clamped, as any process may have written anything there.
  const int64_t level =
      std::clamp(pooled_ns / sample_ns, -kMaxPool, kMaxPool) + owed_ns / sample_ns;
  const int64_t drawn_ns =
      has_stack ? std::clamp<int64_t>(level - kNoiseInPool, 0, kMaxDraw) * sample_ns : 0;
  // What nobody can draw stays unseen, and must not be charged to some later kind of work.
  const int64_t dropped_ns = std::max<int64_t>(level - kMaxPool, 0) * sample_ns;
  if (drawn_ns + dropped_ns != 0) pool -= drawn_ns + dropped_ns;
  return drawn_ns;
}

void CountUnseen(Remainder& remainder, int64_t owed_ns) {
  const format::Refusal refusal =
      process.is_confined ? format::kSandboxRefused : format::kTimerRefused;
  WithFile([&](const Session& session) {
    Shared(session.store.header().losses[refusal].unseen_ns) += std::max<int64_t>(owed_ns, 0);
  });
  remainder.counted_ns += owed_ns;
}

}  // namespace

void TrackRemainder(Thread& thread, pid_t tid, bool is_new) {
  Remainder& remainder = thread.remainder;
  if (!process.is_profiling) {
    remainder.since_ns.store(0, std::memory_order_relaxed);
  } else if (remainder.since_ns.load(std::memory_order_relaxed) == 0) {
    remainder.counted_ns.store(0, std::memory_order_relaxed);
    remainder.advance_ns.store(0, std::memory_order_relaxed);
    thread.last_depth = 0;
    remainder.since_ns.store(is_new ? 1 : ReadClock(ThreadCpuClock(tid)),
                             std::memory_order_relaxed);
  }
}

void SettleRemainder(Thread& thread, pid_t tid, Ending ending) {
  if (!process.is_profiling) return;
  const Session& settings = process.session;
  if (settings.is_wall()) CountOpenWait(thread);
  Remainder& remainder = thread.remainder;
  const bool was_sampled = thread.last_depth != 0;
  const bool may_skip = ending == Ending::kThreadExits && !was_sampled && !thread.is_refused;
  const int64_t stands_for = may_skip ? TakeTurn() : 1;
  if (remainder.since_ns <= 0 || stands_for == 0) return;
  const int64_t cpu_ns = ReadClock(ThreadCpuClock(tid));
  const int64_t used_ns = cpu_ns - remainder.since_ns;
  if (used_ns <= 0) return;
  if (may_skip) process.exits_per_reading = used_ns < kTinyLifeNs ? kTinyLivesPerReading : 1;
  int64_t owed_ns = OwedNs(remainder, cpu_ns) * stands_for;
  if (thread.is_refused) return CountUnseen(remainder, owed_ns);
  // A filter may have turned away the very time that is missing.
  if (settings.is_wall() || settings.filter.accepts != nullptr) return;

  const int64_t sample_ns = settings.timer_period_ns();
  const bool is_brief = ending != Ending::kSamplingStops && used_ns < kBriefLife * sample_ns;
  if (!was_sampled) {
    // Most very brief children then leave the file alone, which spares them page faults.
    owed_ns = RoundAtRandom(std::max<int64_t>(owed_ns, 0), sample_ns / 8);
    if (owed_ns == 0 || ending == Ending::kSamplingStops) return;
    return WithFile(
        [&](const Session& session) { TradeWithPool(session, ending, owed_ns, sample_ns, false); });
  }
  if (!is_brief && owed_ns < sample_ns) return;
  WithFileOnOurStack([&](const Session& session) {
    // A stack from an earlier generation of the file is gone, and what it is owed goes to the pool.
    const bool has_stack = HasLastStack(session, thread);
    const bool is_pooled = ending != Ending::kSamplingStops && (is_brief || !has_stack);
    const int64_t paid_ns = is_pooled
                                ? TradeWithPool(session, ending, owed_ns, sample_ns, has_stack)
                                : owed_ns - owed_ns % sample_ns;
    // The thread may yet go on, as when an exec fails.
    if (paid_ns > 0 && ImputeToLastStack(session, thread, paid_ns,
                                         is_pooled ? Origin::kPooled : Origin::kOverdue)) {
      PayInAdvance(remainder, paid_ns);
    }
  });
}

void SettleAllThreads(Ending ending) {
  if (!process.is_profiling) return;
  process.threads.ForEach([&](Thread& thread, pid_t tid) {
    SettleRemainder(thread, tid, &thread == current_thread ? ending : Ending::kSamplingStops);
  });
}

}  // namespace profrt
