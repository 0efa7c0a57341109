#include "runtime/store/ledger.h"

#include <sys/resource.h>

#include <algorithm>
#include <utility>

#include "runtime/base/syscall.h"

namespace profrt {
namespace {

// An entry is a pid above a time in units of 8 us, which wraps after a year.
constexpr int kTimeBits = 42;
constexpr int kUnitShift = 13;
// The time's lowest bit says instead that the process has gone on to a program that may be
// unprofiled.
constexpr uint64_t kHasExecuted = 1;
constexpr uint64_t kTimeMask = (uint64_t{1} << kTimeBits) - 1 - kHasExecuted;

constexpr int64_t kMaxIntervalNs = 100'000'000;

uint64_t Entry(pid_t pid, int64_t nanoseconds) {
  return static_cast<uint64_t>(pid) << kTimeBits | (nanoseconds >> kUnitShift & kTimeMask);
}
pid_t PidOf(uint64_t entry) { return static_cast<pid_t>(entry >> kTimeBits); }

// `total_ns` less the entry's time; negative if the entry is ahead.
int64_t Unreported(uint64_t entry, int64_t total_ns) {
  constexpr int kUnusedBits = 64 - kTimeBits - kUnitShift;
  return static_cast<int64_t>((total_ns - ((entry & kTimeMask) << kUnitShift)) << kUnusedBits) >>
         kUnusedBits;
}

std::atomic_ref<uint64_t> EntryOf(const Store& store, pid_t pid) {
  const std::span<uint64_t> entries = store.ledger().subspan(2);
  return Shared(entries[pid % entries.size()]);
}

// Time reported by processes whose entries no reaper will find: it knows them under another pid, or
// reaps an unprofiled process that reaped them.
std::atomic_ref<uint64_t> Pool(const Store& store) { return Shared(store.ledger()[0]); }

int64_t TakeFromPool(const Store& store, int64_t wanted_ns) {
  uint64_t pooled = Pool(store);
  for (int attempt = 0; attempt < kMaxAttempts && pooled != 0 && wanted_ns > 0; ++attempt) {
    const uint64_t taken = std::min<uint64_t>(pooled, wanted_ns);
    if (Pool(store).compare_exchange_strong(pooled, pooled - taken)) {
      return static_cast<int64_t>(taken);
    }
  }
  return 0;
}

// The first to ask is the process that began the run.
bool BeganTheRun(const Store& store, pid_t pid) {
  const std::atomic_ref<uint64_t> first_pid = Shared(store.ledger()[1]);
  if (uint64_t none = 0; first_pid == none) first_pid.compare_exchange_strong(none, pid);
  return first_pid == static_cast<uint64_t>(pid);
}

// Such as a shell between two programs that are linked with the library.
bool HasUnprofiledParent(const Store& store) {
  const auto parent = static_cast<pid_t>(Syscall(SYS_getppid));
  if (parent <= 1) return false;
  const uint64_t entry = EntryOf(store, parent);
  return PidOf(entry) != parent || (entry & kHasExecuted) != 0;
}

// Raises `value` to `to`, and returns by how much.
int64_t Raise(std::atomic<int64_t>& value, int64_t to) {
  int64_t from = value;
  while (from < to && !value.compare_exchange_weak(from, to)) {
  }
  return std::max<int64_t>(to - from, 0);
}

}  // namespace

int64_t Ledger::UsedNs(const rusage& usage) {
  const auto nanos = [](timeval time) {
    return time.tv_sec * kNanosPerSecond + time.tv_usec * 1000;
  };
  return nanos(usage.ru_utime) + nanos(usage.ru_stime);
}

int64_t Ledger::ReapedChildrenNs() {
  rusage usage = {};
  Syscall(SYS_getrusage, RUSAGE_CHILDREN, &usage);
  return UsedNs(usage);
}

void Ledger::Reset(pid_t pid, int64_t reported_ns, int64_t children_ns) {
  pid_ = pid;
  due_in_ns_.store(0, std::memory_order_relaxed);
  reported_ns_.store(reported_ns, std::memory_order_relaxed);
  children_ns_.store(children_ns, std::memory_order_relaxed);
}

int64_t Ledger::StartAtLoad(const Store& store, pid_t pid) {
  const bool is_descendant = !BeganTheRun(store, pid) && store.is_inherited();
  feeds_pool_ = is_descendant && pid == 1;
  was_executed_ = is_descendant;
  const int64_t children_ns = ReapedChildrenNs();
  const int64_t own_ns = ReadClock(CLOCK_PROCESS_CPUTIME_ID);
  const uint64_t entry = EntryOf(store, pid);
  const int64_t unreported_ns = Unreported(entry, own_ns + children_ns);
  // An entry that is ahead of us was left by an earlier owner of this pid.
  const bool is_ours = PidOf(entry) == pid && unreported_ns >= 0;
  Reset(pid, is_ours ? std::max<int64_t>(own_ns - unreported_ns, 0) : 0, children_ns);
  // Children can then tell that their parent is profiled.
  Publish(store, 0, 0, 0);
  return is_descendant ? own_ns - reported_ns_ : 0;
}

void Ledger::StartNow(const Store& store, pid_t pid) {
  BeganTheRun(store, pid);
  feeds_pool_ = was_executed_ = false;
  Reset(pid, std::max<int64_t>(ReadClock(CLOCK_PROCESS_CPUTIME_ID), 0), ReapedChildrenNs());
  Publish(store, 0, 0, 0);
}

void Ledger::StartInChild(pid_t pid) {
  feeds_pool_ = pid == 1;
  was_executed_ = false;
  Reset(pid, 0, 0);
  parent_reaps_ = has_reaped_.load(std::memory_order_relaxed);
  has_reaped_.store(false, std::memory_order_relaxed);
}

int64_t Ledger::Publish(const Store& store, int64_t own_ns, int64_t children_ns,
                        int64_t from_child_ns) {
  const int64_t own_added_ns = Raise(reported_ns_, own_ns);
  const int64_t children_added_ns = Raise(children_ns_, children_ns);
  Shared(store.header().real_cpu_ns) += own_added_ns + from_child_ns;
  EntryOf(store, pid_) = Entry(pid_, reported_ns_ + children_ns_);
  if (feeds_pool_) Pool(store) += own_added_ns + children_added_ns;
  return children_added_ns;
}

bool Ledger::Settle(const Store& store, size_t thread_count) {
  const int64_t own_ns = ReadClock(CLOCK_PROCESS_CPUTIME_ID);
  // Lagging by a thirty-second keeps the total right for a young process that is killed. Reading
  // the clock visits every thread, so a process with many reads it less often.
  const auto max_interval_ns = kMaxIntervalNs * static_cast<int64_t>(1 + thread_count / 256);
  due_in_ns_ = own_ns < 0 ? max_interval_ns : std::min(own_ns / 32, max_interval_ns);
  if (own_ns >= 0) Publish(store, own_ns, 0, 0);
  // Hooks see nearly every reaping, so frequent readings skip this.
  if (due_in_ns_ == max_interval_ns) SettleChildren(store);
  return own_ns >= 0;
}

void Ledger::SettleChildren(const Store& store) {
  // Children that libc reaped for us, as in system(), have reported for themselves.
  const int64_t children_ns = ReapedChildrenNs();
  if (children_ns > children_ns_) TakeFromPool(store, Publish(store, 0, children_ns, 0));
}

void Ledger::SettleAtExec(const Store& store) {
  SettleChildren(store);
  Settle(store, 0);
  EntryOf(store, pid_) |= kHasExecuted;
}

bool Ledger::SettleAtExit(const Store& store) {
  SettleChildren(store);
  // Touching the file costs a brief child page faults, and its parent will add its time anyway.
  if ((parent_reaps_ && reported_ns_ == 0) || !Settle(store, 0)) return false;
  if (!std::exchange(was_executed_, false) || !HasUnprofiledParent(store)) return true;
  EntryOf(store, pid_) = 0;
  Pool(store) += reported_ns_ + children_ns_;
  return false;
}

int64_t Ledger::NoteReaped(const Store& store, pid_t child, int64_t used_ns) {
  has_reaped_ = true;
  const uint64_t entry = EntryOf(store, child);
  int64_t unreported_ns = used_ns;
  if (PidOf(entry) == child) {
    EntryOf(store, child) = 0;
    unreported_ns = std::clamp<int64_t>(Unreported(entry, used_ns), 0, used_ns);
    if ((entry & kHasExecuted) != 0) unreported_ns -= TakeFromPool(store, unreported_ns);
  } else {
    unreported_ns -= TakeFromPool(store, used_ns);
    // It has most likely reported, and lost its entry to another process.
    if (entry != 0 && used_ns > kMaxIntervalNs) unreported_ns = 0;
  }
  Publish(store, 0, ReapedChildrenNs(), unreported_ns);
  return PidOf(entry) == child ? unreported_ns : 0;
}

}  // namespace profrt
