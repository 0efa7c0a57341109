#include "tools/fleet/recycler.h"

#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <numeric>
#include <string>

#include "runtime/format/blank.h"
#include "runtime/format/thresholds.h"
#include "tools/base/status.h"
#include "tools/fleet/collector_lock.h"

namespace profrt::tools {
namespace {

using format::BankHeader;
using format::BankLayout;
using format::CollectedSample;
using format::Counters;
using format::kMaxCounter;
using format::kWordSize;

// Well before each region first costs a sample some detail, which in the first generation is early.
using Shares = std::array<double, format::kRegionCount>;
constexpr Shares kFirstDueAt = {0.12, 0.30, 0.45, 0.20};
constexpr Shares kDueAt = {0.30, 0.40, 0.50, 0.40};
static_assert(kFirstDueAt[format::kSamples] < format::room_for::kInterpreterCode / 100.0);

FileUse UseOf(const FileView& file) {
  const size_t bank = file.ShownBank();
  const BankHeader header = file.ReadBankHeader(bank);
  FileUse use = {file.layout().file_size(), header.generation};
  for (size_t i = 0; i < use.regions.size(); ++i) {
    const format::Extent region = file.layout().banks[bank].regions[i];
    const auto cursor = static_cast<uint32_t>(header.cursors[i]);
    use.regions[i] =
        static_cast<double>(std::clamp(cursor, region.begin, region.end) - region.begin) /
        region.size();
  }
  return use;
}

}  // namespace

FileUse MeasureUse(InputFile& file) {
  FileUse use;
  const absl::Status status = FileView::With(file, [&](const FileView& view) {
    use = UseOf(view);
    return absl::OkStatus();
  });
  return status.ok() ? use : FileUse();
}

absl::StatusOr<std::unique_ptr<Recycler>> Recycler::Open(const InputFile& file) {
  PROFRT_ASSIGN_OR_RETURN(run_file, RunFile::Open(file));
  auto recycler = std::make_unique<Recycler>(std::move(run_file));
  PROFRT_RETURN_IF_ERROR(recycler->file_.Use([&] {
    recycler->first_activity_ = recycler->Activity();
    return absl::OkStatus();
  }));
  return recycler;
}

// Changes whenever a writer adds a record, or wants to.
uint64_t Recycler::Activity() const {
  const auto sum = [](const auto& words) { return std::reduce(words.begin(), words.end()); };
  return sum(view().ReadBankHeader(view().ShownBank()).cursors) +
         sum(view().ReadHeader().step_samples);
}

uint64_t Recycler::DiskRefusals() const {
  return view().ReadHeader().losses[format::kDiskRefused].count;
}

void Recycler::NoteGeneration(uint64_t generation, Clock::time_point now) {
  generation_ = generation;
  shown_since_ = now;
  earlier_disk_refusals_ = DiskRefusals();
  is_credited_ = false;
  refused_locks_ = 0;
}

Counters Recycler::Collected(const BankLayout& bank) const {
  if (view().Load(bank.collected) != CollectedSample({}).field_word) return {};
  const auto load = [&](size_t offset) { return view().Load(bank.collected + offset); };
  return {format::UnpadVarint(load(offsetof(CollectedSample, count))),
          format::UnpadVarint(load(offsetof(CollectedSample, low))) |
              (load(offsetof(CollectedSample, high)) & 0x7f) << 56};
}

// Reads the counters in place. A snapshot would take a hundred times as long, and what is counted
// meanwhile is missing from the total until it is credited.
Recycler::Tally Recycler::Count(const BankLayout& bank) const {
  Tally tally = {Collected(bank)};
  const auto add = [&](uint32_t offset) {
    const auto counters = view().Read<Counters>(offset);
    tally.total.count += format::UnpadVarint(counters.count);
    tally.total.amount = std::min(tally.total.amount + format::UnpadVarint(counters.amount),
                                  CollectedSample::kMaxAmount);
  };
  add(bank.overflow_counters());
  for (size_t region = 0; region < bank.regions.size(); ++region) {
    const auto visit = [&](const FileView::Record& record) {
      tally.has_pending |= !record.is_published;
      if (region == format::kSamples && record.is_published)
        add(record.extent.end - sizeof(Counters));
    };
    // The collector's reader tells of damage.
    view().ForEachRecord(bank.regions[region], visit).IgnoreError();
  }
  return tally;
}

bool Recycler::HoldsPrevious() const {
  // Until the second generation, the hidden bank may have no pages to load from.
  return generation_ > 1 && view().GenerationOf(1 - view().ShownBank()) == generation_ - 1;
}

// Sets rather than adds, so it may be done twice, or cut short and done again.
absl::Status Recycler::CreditLateWriters() const {
  if (!HoldsPrevious()) return absl::OkStatus();
  const BankLayout& shown = Shown();
  const Counters known = Collected(shown);
  Counters total = Count(Hidden()).total;
  total.amount = std::min(total.amount, known.amount | kMaxCounter);
  if (total.count <= known.count && total.amount <= known.amount) return absl::OkStatus();
  const CollectedSample sample(total);
  PROFRT_RETURN_IF_ERROR(Store(shown.collected + offsetof(CollectedSample, low), sample.low));
  return Store(shown.collected + offsetof(CollectedSample, count), sample.count);
}

bool Recycler::IsDue(Clock::time_point now) {
  bool is_due = false;
  const absl::Status status = file_.Use([&] {
    is_due = CheckDue(now);
    return absl::OkStatus();
  });
  return status.ok() && is_due;  // The collector's reader tells of a broken file.
}

bool Recycler::CheckDue(Clock::time_point now) {
  const FileUse use = UseOf(view());
  if (use.generation != generation_) NoteGeneration(use.generation, now);
  if (generation_ == 0 || (generation_ > 1 && now - shown_since_ < kGrace)) return false;
  if (!is_credited_) {
    const CollectorLock lock(file_.fd());
    is_credited_ =
        lock.status().ok() && (view().ShownGeneration() != generation_ || CreditLateWriters().ok());
  }
  // On a full disk, the pages that the other bank already has are all the room there is.
  const bool has_room =
      std::ranges::equal(use.regions, generation_ == 1 ? kFirstDueAt : kDueAt, std::less()) &&
      DiskRefusals() == earlier_disk_refusals_;
  // A file that nobody writes to any more stays as it is.
  if (has_room || Activity() == first_activity_) return false;
  return now - shown_since_ >= kPendingGrace || !HoldsPrevious() || !Count(Hidden()).has_pending;
}

// Trusts nothing in the bank, which a collector may have left half erased.
absl::Status Recycler::Erase(const BankLayout& bank) const {
  constexpr uint32_t kBlockSize = 64 << 10;
  const std::string zeros(kBlockSize, '\0');
  std::string block = zeros;
  PROFRT_RETURN_IF_ERROR(Store(bank.whole.begin + offsetof(BankHeader, generation), 0));
  for (uint32_t at = bank.whole.begin; at < bank.whole.end; at += kBlockSize) {
    const size_t size = std::min(kBlockSize, bank.whole.end - at);
    if (pread(file_.fd(), block.data(), size, at) < 0) return SystemError("cannot read");
    // Writers touch the roots without asking whether their pages exist. Past them, pages that were
    // never used are left out, since on tmpfs they would take memory.
    const uint32_t records = bank.regions.front().begin;
    size_t end = at < records ? std::min<size_t>(size, records - at) : 0;
    if (std::memcmp(block.data(), zeros.data(), size) != 0) {
      end = std::max(end, block.find_last_not_of('\0', size - 1) + 1);
    }
    end = (end + kWordSize - 1) / kWordSize * kWordSize;
    if (end != 0) PROFRT_RETURN_IF_ERROR(file_.Write(at, zeros.data(), end));
  }
  return absl::OkStatus();
}

absl::Status Recycler::WriteBlank(const BankLayout& bank) const {
  absl::Status status;
  const auto write = [&](uint32_t offset, const void* words, size_t size) {
    status = file_.Write(offset, words, size);
    return status.ok() ? 0 : EIO;
  };
  // In version 1 this is 0, and falls on the first of the trie's roots, which is 0 too.
  const uint64_t next_timed = view().ReadHeader().timed_samples;
  return format::WriteBlankBank(write, bank, generation_ + 1, next_timed) == 0 ? absl::OkStatus()
                                                                               : status;
}

absl::Status Recycler::StartGeneration() {
  constexpr int kRefusalsBeforeSaying = 10;
  const CollectorLock lock(file_.fd());
  if (absl::IsAborted(lock.status())) {
    refused_locks_ = std::min(refused_locks_ + 1, kRefusalsBeforeSaying);
    if (refused_locks_ < kRefusalsBeforeSaying) return absl::OkStatus();
  }
  PROFRT_RETURN_IF_ERROR(lock.status());
  return file_.Use([this] { return SwitchBanks(); });
}

absl::Status Recycler::SwitchBanks() {
  if (view().ShownGeneration() != generation_) return absl::OkStatus();
  PROFRT_RETURN_IF_ERROR(CreditLateWriters());

  const format::Layout& layout = view().layout();
  const size_t next = 1 - view().ShownBank();
  const BankLayout& bank = layout.banks[next];
  PROFRT_RETURN_IF_ERROR(Erase(bank));
  PROFRT_RETURN_IF_ERROR(WriteBlank(bank));
  const CollectedSample collected(Count(layout.banks[1 - next]).total);
  PROFRT_RETURN_IF_ERROR(file_.Write(bank.collected, &collected, sizeof collected));
  PROFRT_RETURN_IF_ERROR(Store(layout.selector, layout.SelectorWord(next)));
  NoteGeneration(generation_ + 1, Clock::now());
  return CreditLateWriters();
}

}  // namespace profrt::tools
