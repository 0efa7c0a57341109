#include "tools/fleet/recycler.h"

#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <string>

#include "runtime/format/blank.h"
#include "tools/fleet/collector_lock.h"
#include "tools/profile/decode.h"
#include "tools/profile/snapshot.h"
#include "tools/profile/status.h"

namespace profrt::tools {
namespace {

using format::BankHeader;
using format::BankLayout;
using format::CollectedSample;
using format::Counters;
using format::FieldWord;
using format::kMaxCounter;
using format::kWordSize;
namespace field = format::field;

// Half of the use at which each region first costs a sample some detail.
constexpr std::array<double, format::kRegionCount> kDueAt = {0.20, 0.37, 0.50, 0.30};

FileUse UseOf(std::string_view file) {
  if (!IsProfrtFile(file) || !format::IsValidFileSize(file.size())) return {};
  const format::Layout layout(static_cast<uint32_t>(file.size()));
  const BankLayout& bank = layout.banks[layout.SelectedBank(LoadWord(file, layout.selector))];
  FileUse use = {file.size(), LoadWord(file, bank.whole.begin + offsetof(BankHeader, generation))};
  for (size_t i = 0; i < use.regions.size(); ++i) {
    const format::Extent region = bank.regions[i];
    const auto cursor = static_cast<uint32_t>(
        LoadWord(file, bank.whole.begin + offsetof(BankHeader, cursors) + i * kWordSize));
    use.regions[i] =
        static_cast<double>(std::clamp(cursor, region.begin, region.end) - region.begin) /
        region.size();
  }
  return use;
}

}  // namespace

FileUse MeasureUse(InputFile& file) {
  FileUse use;
  const absl::Status status = file.View([&](std::string_view bytes) {
    use = UseOf(bytes);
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
  const uint32_t cursors = layout_.banks[Shown()].whole.begin + offsetof(BankHeader, cursors);
  uint64_t sum = 0;
  for (size_t i = 0; i < format::kRegionCount; ++i) sum += Load(cursors + i * kWordSize);
  for (size_t i = 0; i < format::kStepCount; ++i) {
    sum += Load(offsetof(format::Header, step_samples) + i * kWordSize);
  }
  return sum;
}

uint64_t Recycler::DiskRefusals() const {
  return Load(offsetof(format::Header, losses) + format::kDiskRefused * sizeof(format::Loss) +
              offsetof(format::Loss, count));
}

void Recycler::NoteGeneration(uint64_t generation, Clock::time_point now) {
  generation_ = generation;
  shown_since_ = now;
  earlier_disk_refusals_ = DiskRefusals();
  is_credited_ = false;
  refused_locks_ = 0;
}

Counters Recycler::Collected(const BankLayout& bank) const {
  if (Load(bank.collected) != CollectedSample({}).field_word) return {};
  return {format::UnpadVarint(Load(bank.collected + offsetof(CollectedSample, count))),
          format::UnpadVarint(Load(bank.collected + offsetof(CollectedSample, low))) |
              (Load(bank.collected + offsetof(CollectedSample, high)) & 0x7f) << 56};
}

// Reads the counters in place. A snapshot would take a hundred times as long, and what is counted
// meanwhile is missing from the total until it is credited.
Recycler::Tally Recycler::Count(const BankLayout& bank) const {
  Tally tally = {Collected(bank)};
  const auto add_counters_before = [&](uint32_t end) {
    tally.total.count += format::UnpadVarint(Load(end - 2 * kWordSize));
    tally.total.nanoseconds =
        std::min(tally.total.nanoseconds + format::UnpadVarint(Load(end - kWordSize)),
                 CollectedSample::kMaxNanoseconds);
  };
  add_counters_before(bank.overflow + format::kOverflowSampleSize);
  for (size_t index = 0; index < bank.regions.size(); ++index) {
    const format::Extent region = bank.regions[index];
    for (uint64_t at = region.begin; at < region.end && at % kWordSize == 0;) {
      const FieldWord word = FieldWord::Decode(Load(at));
      tally.has_pending |= word.number == field::kPending || word.number > field::kClaim;
      if (word.number != field::kPending && word.number != field::kSkip) break;
      at += kWordSize + word.length;
      if (word.number == field::kPending) continue;
      // The field that follows has a tag of one byte and a length of one or two.
      if (at + 3 > region.end) break;
      const uint8_t first = file_.bytes()[at + 1];
      const uint8_t second = file_.bytes()[at + 2];
      at += first < 0x80 ? 2 + first : 3 + (first & 0x7f) + (second << 7);
      if (index == format::kSamples && at <= region.end && at % kWordSize == 0) {
        add_counters_before(at);
      }
    }
  }
  return tally;
}

bool Recycler::HoldsPrevious() const {
  // Until the second generation, the hidden bank may have no pages to load from.
  const uint32_t hidden = layout_.banks[1 - Shown()].whole.begin;
  return generation_ > 1 && Load(hidden + offsetof(BankHeader, generation)) == generation_ - 1;
}

// Sets rather than adds, so it may be done twice, or cut short and done again.
absl::Status Recycler::CreditLateWriters() const {
  if (!HoldsPrevious()) return absl::OkStatus();
  const BankLayout& shown = layout_.banks[Shown()];
  const Counters known = Collected(shown);
  Counters total = Count(layout_.banks[1 - Shown()]).total;
  total.nanoseconds = std::min(total.nanoseconds, known.nanoseconds | kMaxCounter);
  if (total.count <= known.count && total.nanoseconds <= known.nanoseconds) return absl::OkStatus();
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
  const FileUse use = UseOf(file_.bytes());
  if (use.generation != generation_) NoteGeneration(use.generation, now);
  if (generation_ == 0 || (generation_ > 1 && now - shown_since_ < kGrace)) return false;
  if (!is_credited_) {
    const CollectorLock lock(file_.fd());
    is_credited_ = lock.status().ok() &&
                   (ShownGeneration(file_.bytes()) != generation_ || CreditLateWriters().ok());
  }
  // On a full disk, the pages that the other bank already has are all the room there is.
  const bool has_room = std::ranges::equal(use.regions, kDueAt, std::less()) &&
                        DiskRefusals() == earlier_disk_refusals_;
  // A file that nobody writes to any more stays as it is.
  if (has_room || Activity() == first_activity_) return false;
  return now - shown_since_ >= kPendingGrace || !HoldsPrevious() ||
         !Count(layout_.banks[1 - Shown()]).has_pending;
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
  // WriteBlankBank() takes a plain function.
  static thread_local const RunFile* file = nullptr;
  static thread_local absl::Status status;
  file = &file_;
  const auto write = [](int /*fd*/, const void* words, size_t size, uint64_t offset) {
    status = file->Write(offset, words, size);
    return status.ok() ? 0 : EIO;
  };
  return format::WriteBlankBank(write, file_.fd(), bank, generation_ + 1) == 0 ? absl::OkStatus()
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
  if (ShownGeneration(file_.bytes()) != generation_) return absl::OkStatus();
  PROFRT_RETURN_IF_ERROR(CreditLateWriters());

  const size_t next = 1 - Shown();
  const BankLayout& bank = layout_.banks[next];
  PROFRT_RETURN_IF_ERROR(Erase(bank));
  PROFRT_RETURN_IF_ERROR(WriteBlank(bank));
  const CollectedSample collected(Count(layout_.banks[1 - next]).total);
  PROFRT_RETURN_IF_ERROR(file_.Write(bank.collected, &collected, sizeof collected));
  PROFRT_RETURN_IF_ERROR(Store(layout_.selector, layout_.SelectorWord(next)));
  NoteGeneration(generation_ + 1, Clock::now());
  return CreditLateWriters();
}

}  // namespace profrt::tools
