#include "runtime/format/cpu_reports.h"

#include <algorithm>

#include "runtime/base/placement.h"

namespace profrt::format {
namespace {

using State = CpuReport::State;
using Word = std::atomic_ref<uint64_t>;

enum : size_t { kUnmatchedWord, kFirstPidWord, kFirstEntryWord };

// From its lowest bit, an entry is: half of its state, a time in units of 16 us that wraps after a
// hundred days, whether it is unmatched, the rest of its state, and the pid.
constexpr int kTimeShift = 13;
constexpr int kUnmatchedBit = 40;
constexpr int kUpperStateBit = 41;
constexpr int kPidShift = 42;
constexpr uint64_t kTimeMask = (uint64_t{1} << kUnmatchedBit) - 2;

// A pid has several slots, so that brief processes do not push out a worker that is idle. They lie
// apart, as workers have neighbouring pids.
constexpr size_t kProbes = 4;
constexpr size_t kProbeStride = 131;

// Other processes may keep changing a word, and none of them may hold us up.
constexpr int kAttempts = 100;

uint64_t Encode(const CpuReport& entry) {
  const auto state = static_cast<uint64_t>(entry.state);
  return static_cast<uint64_t>(entry.pid) << kPidShift | state >> 1 << kUpperStateBit |
         uint64_t{entry.is_unmatched} << kUnmatchedBit |
         (entry.reported_ns >> kTimeShift & kTimeMask) | (state & 1);
}

CpuReport Decode(uint64_t word) {
  return {static_cast<pid_t>(word >> kPidShift),
          static_cast<int64_t>((word & kTimeMask) << kTimeShift),
          static_cast<State>((word >> kUpperStateBit & 1) << 1 | (word & 1)),
          (word >> kUnmatchedBit & 1) != 0};
}

// How much harm it would do to overwrite a slot. A process that has exited is mostly one that
// nobody will reap.
uint64_t Worth(uint64_t word) {
  if (word == 0) return 0;
  return Decode(word).state == State::kExited ? 1 : 2 + (word & kTimeMask);
}

// Lowers `word` by `wanted`, or to zero. Returns by how much.
PROFRT_FORK_PATH uint64_t Lower(Word word, uint64_t wanted) {
  uint64_t value = word;
  for (int attempt = 0; attempt < kAttempts && value != 0; ++attempt) {
    const uint64_t taken = std::min(value, wanted);
    if (word.compare_exchange_strong(value, value - taken)) return taken;
  }
  return 0;
}

}  // namespace

PROFRT_FORK_PATH int64_t UsedNs(const rusage& usage) {
  const auto micros = [](timeval time) { return time.tv_sec * 1'000'000 + time.tv_usec; };
  return (micros(usage.ru_utime) + micros(usage.ru_stime)) * 1000;
}

int64_t CpuReport::Unreported(int64_t total_ns) const {
  constexpr int kUnusedBits = 64 - kUnmatchedBit - kTimeShift;
  return static_cast<int64_t>(static_cast<uint64_t>(total_ns - reported_ns) << kUnusedBits) >>
         kUnusedBits;
}

Word CpuReports::Slot(pid_t pid, size_t probe) const {
  const std::span<uint64_t> entries = words_.subspan(kFirstEntryWord);
  return Word(entries[(pid + probe * kProbeStride) % entries.size()]);
}

PROFRT_FORK_PATH bool CpuReports::Replace(Word slot, uint64_t from, uint64_t to) const {
  if (!slot.compare_exchange_strong(from, to)) return false;
  const CpuReport before = Decode(from);
  const CpuReport after = Decode(to);
  // One that is pushed out stays unaccounted for.
  const bool was_counted = before.state == State::kExecuted && (to == 0 || before.pid == after.pid);
  const Word unaccounted(header_.unaccounted_processes);
  if (after.state == State::kExecuted) ++unaccounted;
  if (was_counted) Lower(unaccounted, 1);
  return true;
}

std::optional<CpuReport> CpuReports::Find(pid_t pid) const {
  for (size_t probe = 0; probe < kProbes; ++probe) {
    if (const CpuReport entry = Decode(Slot(pid, probe)); entry.pid == pid) return entry;
  }
  return std::nullopt;
}

PROFRT_FORK_PATH void CpuReports::Write(const CpuReport& entry, bool replaces_own) const {
  for (int attempt = 0; attempt < kAttempts; ++attempt) {
    size_t chosen = 0;
    uint64_t old = 0;
    for (size_t probe = 0; probe < kProbes; ++probe) {
      const uint64_t word = Slot(entry.pid, probe);
      const bool is_own = Decode(word).pid == entry.pid;
      if (is_own && !replaces_own) return;
      if (probe == 0 || is_own || Worth(word) < Worth(old)) {
        chosen = probe;
        old = word;
      }
      if (is_own) break;
    }
    if (Replace(Slot(entry.pid, chosen), old, Encode(entry))) return;
  }
}

PROFRT_FORK_PATH std::optional<CpuReport> CpuReports::Take(pid_t pid) const {
  for (size_t probe = 0; probe < kProbes; ++probe) {
    const uint64_t word = Slot(pid, probe);
    if (Decode(word).pid == pid && Replace(Slot(pid, probe), word, 0)) return Decode(word);
  }
  return std::nullopt;
}

bool CpuReports::TakeExecutedShells(bool (*is_gone)(pid_t)) const {
  if (Word(header_.unaccounted_processes) == 0) return false;
  bool has_taken = false;
  for (uint64_t& slot : words_.subspan(kFirstEntryWord)) {
    const uint64_t word = Word(slot).load(std::memory_order_relaxed);
    const CpuReport entry = Decode(word);
    if (entry.state != State::kExecuted || !entry.is_unmatched || !is_gone(entry.pid)) continue;
    has_taken = Replace(Word(slot), word, 0) || has_taken;
  }
  return has_taken;
}

void CpuReports::AddUnmatched(int64_t nanoseconds) const {
  Word(words_[kUnmatchedWord]) += nanoseconds;
}

PROFRT_FORK_PATH int64_t CpuReports::TakeUnmatched(int64_t wanted_ns) const {
  return wanted_ns > 0 ? static_cast<int64_t>(Lower(Word(words_[kUnmatchedWord]), wanted_ns)) : 0;
}

bool CpuReports::BeganTheRun(pid_t pid) const {
  const Word first_pid(words_[kFirstPidWord]);
  if (uint64_t none = 0; first_pid == none) first_pid.compare_exchange_strong(none, pid);
  return first_pid == static_cast<uint64_t>(pid);
}

pid_t CpuReports::FirstPid() const {
  return static_cast<pid_t>(Word(words_[kFirstPidWord]).load());
}

PROFRT_FORK_PATH void CpuReports::AddToTotal(int64_t nanoseconds, int64_t paused_ns) const {
  Word(header_.real_cpu_ns) += nanoseconds;
  if (paused_ns > 0) Word(header_.paused_cpu_ns) += std::min(paused_ns, nanoseconds);
}

PROFRT_FORK_PATH void CpuReports::AddToTotal(int64_t nanoseconds) const {
  AddToTotal(nanoseconds, Word(header_.paused_since_ns) != 0 ? nanoseconds : 0);
}

void CpuReports::RaiseTotalTo(int64_t nanoseconds) const {
  const Word total(header_.real_cpu_ns);
  uint64_t value = total;
  for (int attempt = 0; attempt < kAttempts && static_cast<int64_t>(value) < nanoseconds;
       ++attempt) {
    if (total.compare_exchange_strong(value, nanoseconds)) {
      if (Word(header_.paused_since_ns) != 0) Word(header_.paused_cpu_ns) += nanoseconds - value;
      return;
    }
  }
}

void CpuReports::AddUnjoined(int64_t nanoseconds) const {
  AddToTotal(nanoseconds);
  if (Word(header_.paused_since_ns) == 0) Word(header_.unjoined_programs_ns) += nanoseconds;
}

PROFRT_FORK_PATH int64_t CpuReports::Reap(pid_t child, int64_t used_ns) const {
  const std::optional<CpuReport> entry = Take(child);
  if (!entry) {
    const int64_t unreported_ns = used_ns - TakeUnmatched(used_ns);
    bool is_crowded = used_ns > kMaxReportIntervalNs;
    for (size_t probe = 0; probe < kProbes; ++probe) {
      is_crowded = is_crowded && Slot(child, probe) != 0;
    }
    // If so, it has most likely reported, and lost its entry to another process.
    if (!is_crowded) AddToTotal(unreported_ns);
    return 0;
  }
  const int64_t unreported_ns = std::clamp<int64_t>(entry->Unreported(used_ns), 0, used_ns);
  // What is missing from the unmatched time was taken by another reaper, which then added too
  // little.
  const int64_t unmatched_ns = entry->is_unmatched ? used_ns - unreported_ns : 0;
  const int64_t missing_ns = unmatched_ns - TakeUnmatched(unmatched_ns);
  if (entry->state == State::kExecuted) {
    AddUnjoined(missing_ns + unreported_ns - TakeUnmatched(unreported_ns));
  } else {
    AddToTotal(missing_ns + unreported_ns);
  }
  return entry->state == State::kExited ? unreported_ns : 0;
}

}  // namespace profrt::format
