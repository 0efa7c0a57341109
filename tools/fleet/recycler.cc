#include "tools/fleet/recycler.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstring>
#include <string>

#include "absl/cleanup/cleanup.h"
#include "runtime/format/blank.h"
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

uint64_t LoadWord(std::string_view file, uint32_t offset) {
  return __atomic_load_n(reinterpret_cast<const uint64_t*>(&file[offset]), __ATOMIC_ACQUIRE);
}

// A write by system call fails cleanly on a full disk, where one through the mapping would kill.
int WriteAt(int fd, const void* bytes, size_t size, uint64_t offset) {
  const ssize_t written = pwrite(fd, bytes, size, static_cast<off_t>(offset));
  if (written < 0) return errno;
  return static_cast<size_t>(written) == size ? 0 : ENOSPC;
}

absl::Status Written(int error) {
  return error == 0 ? absl::OkStatus() : SystemError("cannot write", error);
}

// Fails with EAGAIN if another collector holds the lock.
int SetLock(int fd, int16_t type) {
  struct flock lock = {};
  lock.l_type = type;
  lock.l_len = 1;
  return fcntl(fd, F_OFD_SETLK, &lock) == 0 ? 0 : errno;
}

}  // namespace

FileUse MeasureUse(std::string_view file) {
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

absl::StatusOr<std::unique_ptr<Recycler>> Recycler::Open(const InputFile& file) {
  const auto size = static_cast<uint64_t>(file.info().st_size);
  if (!format::IsValidFileSize(size)) return absl::DataLossError("its size has changed");
  // The path may hold another file by now.
  const int fd = open(absl::StrCat("/proc/self/fd/", file.fd()).c_str(), O_RDWR | O_CLOEXEC);
  if (fd < 0) return SystemError("cannot open it for writing");
  void* const address = mmap(nullptr, size, PROT_READ, MAP_SHARED, fd, 0);
  if (address == MAP_FAILED) {
    const absl::Cleanup closer = [fd] { close(fd); };
    return SystemError("cannot map");
  }
  return std::make_unique<Recycler>(fd, static_cast<uint8_t*>(address), size);
}

Recycler::Recycler(int fd, const uint8_t* file, uint32_t size)
    : fd_(fd),
      file_(file),
      size_(size),
      layout_(size),
      run_token_(Load(offsetof(format::Header, run_token))),
      first_activity_(Activity()) {}

Recycler::~Recycler() {
  munmap(const_cast<uint8_t*>(file_), size_);
  close(fd_);
}

// Someone may have cut the file short, or copied another over it.
bool Recycler::IsIntact() const {
  struct stat info = {};
  return fstat(fd_, &info) == 0 && info.st_size == size_ && IsProfrtFile(bytes()) &&
         Load(offsetof(format::Header, run_token)) == run_token_;
}

uint64_t Recycler::Load(uint32_t offset) const { return LoadWord(bytes(), offset); }

// The writable mapping is brief, since on overlayfs a server that starts takes one for a sign that
// the last run goes on.
absl::Status Recycler::Store(uint32_t offset, uint64_t word) const {
  void* const page = mmap(nullptr, format::kPageSize, PROT_READ | PROT_WRITE, MAP_SHARED, fd_,
                          offset & -format::kPageSize);
  if (page == MAP_FAILED) return SystemError("cannot map it for writing");
  const absl::Cleanup unmap = [page] { munmap(page, format::kPageSize); };
  // A file system that copies on write needs room even for a page that exists.
  if (madvise(page, format::kPageSize, MADV_POPULATE_WRITE) != 0 && errno == EFAULT) {
    return Written(ENOSPC);
  }
  std::atomic_ref(static_cast<uint64_t*>(page)[offset % format::kPageSize / kWordSize]).store(word);
  return absl::OkStatus();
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
      const uint8_t first = file_[at + 1];
      at += first < 0x80 ? 2 + first : 3 + (first & 0x7f) + (file_[at + 2] << 7);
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
  if (!IsIntact()) return false;
  const FileUse use = MeasureUse(bytes());
  if (use.generation != generation_) NoteGeneration(use.generation, now);
  if (generation_ == 0 || (generation_ > 1 && now - shown_since_ < kGrace)) return false;
  if (!is_credited_ && SetLock(fd_, F_WRLCK) == 0) {
    is_credited_ = ShownGeneration(bytes()) != generation_ || CreditLateWriters().ok();
    SetLock(fd_, F_UNLCK);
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
  PROFRT_RETURN_IF_ERROR(Written(
      WriteAt(fd_, zeros.data(), kWordSize, bank.whole.begin + offsetof(BankHeader, generation))));
  for (uint32_t at = bank.whole.begin; at < bank.whole.end; at += kBlockSize) {
    const size_t size = std::min(kBlockSize, bank.whole.end - at);
    if (pread(fd_, block.data(), size, at) < 0) return SystemError("cannot read");
    // Writers touch the roots without asking whether their pages exist. Past them, pages that were
    // never used are left out, since on tmpfs they would take memory.
    const uint32_t records = bank.regions.front().begin;
    size_t end = at < records ? std::min<size_t>(size, records - at) : 0;
    if (std::memcmp(block.data(), zeros.data(), size) != 0) {
      end = std::max(end, block.find_last_not_of('\0', size - 1) + 1);
    }
    if (end != 0) PROFRT_RETURN_IF_ERROR(Written(WriteAt(fd_, zeros.data(), end, at)));
  }
  return absl::OkStatus();
}

absl::Status Recycler::StartGeneration() {
  if (const int error = SetLock(fd_, F_WRLCK); error != 0) {
    return error == EAGAIN ? absl::OkStatus() : SystemError("cannot lock", error);
  }
  const absl::Cleanup unlock = [this] { SetLock(fd_, F_UNLCK); };
  if (!IsIntact() || ShownGeneration(bytes()) != generation_) return absl::OkStatus();
  PROFRT_RETURN_IF_ERROR(CreditLateWriters());

  const size_t next = 1 - Shown();
  const BankLayout& bank = layout_.banks[next];
  PROFRT_RETURN_IF_ERROR(Erase(bank));
  PROFRT_RETURN_IF_ERROR(Written(format::WriteBlankBank(WriteAt, fd_, bank, generation_ + 1)));
  const CollectedSample collected(Count(layout_.banks[1 - next]).total);
  PROFRT_RETURN_IF_ERROR(Written(WriteAt(fd_, &collected, sizeof collected, bank.collected)));
  PROFRT_RETURN_IF_ERROR(Store(layout_.selector, layout_.SelectorWord(next)));
  NoteGeneration(generation_ + 1, Clock::now());
  return CreditLateWriters();
}

}  // namespace profrt::tools
