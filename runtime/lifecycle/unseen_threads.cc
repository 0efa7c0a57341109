#include "runtime/lifecycle/unseen_threads.h"

#include <algorithm>
#include <atomic>

#include "runtime/libc/threads.h"
#include "runtime/lifecycle/thread.h"
#include "runtime/session/hooking.h"
#include "runtime/sources/sources.h"
#include "runtime/threads/thread.h"

namespace profrt {
namespace {

constexpr int64_t kMinPauseNs = 5'000'000;
constexpr int64_t kMaxPauseNs = 1'000'000'000;
// A pause is at least this many times as long as the look before it.
constexpr int64_t kPausePerCost = 200;

// Only the thread that moves `next_look_ns` on uses the rest.
struct Pace {
  std::atomic<int64_t> next_look_ns;
  std::atomic<int64_t> next_listing_ns;
  std::atomic<int64_t> listing_pause_ns;
  std::atomic<int> unseen_at_listing;
};
constinit Pace pace = {};

// Read in this order, a thread on its way in is never one too many.
[[gnu::hot]] int Surplus() {
  const int made = libc::ThreadCount();
  const auto expected = static_cast<int>(thread_registry.expected());
  return made - expected - static_cast<int>(thread_registry.size());
}

// The same without threads on their way out, which have left the registry. It may be too low.
int CountUnseen() {
  const uint32_t departures = DepartureCount();
  const int departing = CountDepartingThreads();
  const int surplus = Surplus();
  return departures == DepartureCount() ? surplus - departing : 0;
}

// The threads of another libc are not in the count.
bool IsCountUnsure() { return MayBypassHooks() && hooking.is_hooked; }

bool MayAdopt() { return IsProfiling() && !SignalMayCutWaits() && !sandbox::IsActive(); }

// Lists the threads less and less often while that changes nothing, as where there is no /proc.
void ListIfDue(int64_t now_ns) {
  const int unseen = CountUnseen();
  const bool is_news = unseen > 0 && unseen != pace.unseen_at_listing;
  if (!is_news && ((unseen <= 0 && !IsCountUnsure()) || now_ns < pace.next_listing_ns)) return;
  AdoptUnseenThreads(Unstarted::kSkip);
  pace.unseen_at_listing = CountUnseen();
  pace.listing_pause_ns =
      is_news ? kMinPauseNs : std::clamp(2 * pace.listing_pause_ns, kMinPauseNs, kMaxPauseNs);
  pace.next_listing_ns = now_ns + pace.listing_pause_ns;
}

[[gnu::noinline]] void LookIfDue() {
  if (!MayAdopt()) return;
  const int64_t now_ns = ReadClock(CLOCK_MONOTONIC);
  int64_t due_ns = pace.next_look_ns;
  if (now_ns < due_ns || !pace.next_look_ns.compare_exchange_strong(due_ns, now_ns + kMaxPauseNs))
    return;
  // On the thread's own clock, as being descheduled is no cost.
  const int64_t start_ns = ReadClock(CLOCK_THREAD_CPUTIME_ID);
  ForgetEndedThreads();
  ListIfDue(now_ns);
  const int64_t cost_ns = ReadClock(CLOCK_THREAD_CPUTIME_ID) - start_ns;
  pace.next_look_ns = now_ns + std::max(kMinPauseNs, cost_ns * kPausePerCost);
}

}  // namespace

[[gnu::hot]] void LookForUnseenThreads() {
  if (Surplus() > 0 || thread_registry.adopted() != 0 || IsCountUnsure()) [[unlikely]]
    LookIfDue();
}

void LookForNewWorkers(int count_before) {
  if (libc::ThreadCount() <= count_before || !MayAdopt()) return;
  ForgetEndedThreads();
  if (Surplus() > 0 || IsCountUnsure()) AdoptUnseenThreads(Unstarted::kAdopt);
}

}  // namespace profrt
