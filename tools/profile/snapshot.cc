#include "tools/profile/snapshot.h"

#include <array>
#include <bit>
#include <cstring>

#include "absl/strings/str_cat.h"
#include "tools/profile/status.h"

namespace profrt::tools {
namespace {

using format::BankLayout;
using format::Extent;
using format::kWordSize;

void AppendWords(std::string_view file, Extent extent, std::string& out) {
  size_t next = out.size();
  out.resize(next + extent.size());
  for (size_t offset = extent.begin; offset < extent.end; offset += kWordSize, next += kWordSize) {
    const uint64_t word = LoadWord(file, offset);
    std::memcpy(&out[next], &word, sizeof word);
  }
}

// Copies a region field by field, up to its free space. Each word is loaded once, and fields are
// parsed from the copy, so what is checked is what is kept.
class RegionCopier {
 public:
  RegionCopier(std::string_view file, Extent region, std::string& out)
      : file_(file), region_(region), out_(out), base_(out.size()) {}

  absl::Status Copy() {
    while (next_ < region_.size()) {
      const size_t start = next_;
      const std::optional<uint64_t> tag = Varint();
      const bool is_bytes = tag && *tag >> 3 != 0 && *tag == format::BytesTag(*tag >> 3);
      if (is_bytes && (*tag >> 3 == format::field::kFree || *tag >> 3 >= format::field::kClaim)) {
        // Free space always reaches the region's end, so a word that says otherwise is damage.
        const std::optional<uint64_t> rest = Varint();
        if (!rest || next_ + *rest != region_.size()) return Damaged(start);
        out_.resize(base_ + start);
        break;
      }
      const std::optional<uint64_t> length = is_bytes ? Varint() : std::nullopt;
      if (!length || !Reach(next_ + *length)) return Damaged(start);
      next_ += *length;
    }
    return absl::OkStatus();
  }

 private:
  absl::Status Damaged(size_t offset) const {
    return absl::DataLossError(
        absl::StrCat("damaged: no valid record at byte ", region_.begin + offset));
  }

  // Copies the region up to `end`, unless that lies outside it.
  bool Reach(uint64_t end) {
    if (end > region_.size()) return false;
    const auto copied = static_cast<uint32_t>(out_.size() - base_);
    const auto wanted = static_cast<uint32_t>((end + kWordSize - 1) / kWordSize * kWordSize);
    if (wanted > copied) AppendWords(file_, {region_.begin + copied, region_.begin + wanted}, out_);
    return true;
  }

  std::optional<uint64_t> Varint() {
    uint64_t value = 0;
    for (int shift = 0; shift < 35 && Reach(next_ + 1); shift += 7) {
      const auto byte = static_cast<uint8_t>(out_[base_ + next_++]);
      value |= uint64_t{byte & 0x7fU} << shift;
      if (byte < 0x80) return value;
    }
    return std::nullopt;
  }

  std::string_view file_;
  Extent region_;
  std::string& out_;
  size_t base_;      // Where the region starts in `out_`.
  size_t next_ = 0;  // From the region's start.
};

uint64_t GenerationOf(std::string_view file, const BankLayout& bank) {
  return LoadWord(file, bank.whole.begin + offsetof(format::BankHeader, generation));
}

// Gives nothing if the bank does not hold generation `number` from start to finish.
absl::StatusOr<std::optional<Generation>> CopyBank(std::string_view file,
                                                   const format::Layout& layout, size_t index,
                                                   uint64_t number) {
  const BankLayout& bank = layout.banks[index];
  if (number == 0 || GenerationOf(file, bank) != number) return std::nullopt;
  Generation generation = {number, {}};
  AppendWords(file, layout.preamble, generation.pprof);
  AppendWords(file, {bank.overflow, bank.regions.front().begin}, generation.pprof);
  absl::Status status;
  for (const Extent region : bank.regions) {
    if (status.ok()) status = RegionCopier(file, region, generation.pprof).Copy();
  }
  if (GenerationOf(file, bank) != number) return std::nullopt;
  PROFRT_RETURN_IF_ERROR(status);
  return generation;
}

format::Header CopyHeader(std::string_view file) {
  std::array<uint64_t, sizeof(format::Header) / kWordSize> words = {};
  for (size_t i = 0; i < words.size(); ++i) words[i] = LoadWord(file, i * kWordSize);
  return std::bit_cast<format::Header>(words);
}

absl::Status CheckHeader(std::string_view file) {
  if (file.size() < sizeof(format::Header)) return absl::DataLossError("cut short in its header");
  const format::Header header = CopyHeader(file);
  if (header.version != format::kVersion) {
    return absl::FailedPreconditionError(absl::StrCat(
        "has format version ", header.version, ", and this profrt reads ", format::kVersion));
  }
  if (!format::IsValidFileSize(header.file_size) || header.file_size < file.size()) {
    return absl::DataLossError(absl::StrCat("damaged: it has ", file.size(),
                                            " bytes, and its header says ", header.file_size));
  }
  if (header.file_size != file.size()) {
    return absl::DataLossError(
        absl::StrCat("cut short: it has ", file.size(), " of its ", header.file_size, " bytes"));
  }
  return absl::OkStatus();
}

}  // namespace

uint64_t LoadWord(std::string_view file, size_t offset) {
  return __atomic_load_n(reinterpret_cast<const uint64_t*>(&file[offset]), __ATOMIC_ACQUIRE);
}

bool IsProfrtFile(std::string_view start) {
  constexpr size_t kOffset = offsetof(format::Header, magic);
  return start.size() >= kOffset + sizeof format::kMagic &&
         std::memcmp(&start[kOffset], &format::kMagic, sizeof format::kMagic) == 0;
}

absl::StatusOr<Snapshot> TakeSnapshot(InputFile& file) {
  absl::StatusOr<Snapshot> snapshot;
  PROFRT_RETURN_IF_ERROR(file.View([&](std::string_view bytes) {
    if (bytes.empty()) return absl::DataLossError("is empty");
    if (!IsProfrtFile(bytes)) {
      return absl::FailedPreconditionError(
          "not a file that the profrt runtime writes, so it has no live window");
    }
    snapshot = TakeSnapshot(bytes);
    return absl::OkStatus();
  }));
  return snapshot;
}

absl::StatusOr<Snapshot> TakeSnapshot(std::string_view file) {
  PROFRT_RETURN_IF_ERROR(CheckHeader(file));
  const format::Layout layout(static_cast<uint32_t>(file.size()));
  // A try fails only if a collector starts two generations during it.
  constexpr int kTries = 100;
  for (int i = 0; i < kTries; ++i) {
    // First, so that the real CPU time is never ahead of the samples.
    const format::Header header = CopyHeader(file);
    const size_t index = layout.SelectedBank(LoadWord(file, layout.selector));
    const uint64_t number = GenerationOf(file, layout.banks[index]);
    // A bank that was hidden and refilled since the selector was read is not complete yet.
    if (layout.SelectedBank(LoadWord(file, layout.selector)) != index) continue;
    PROFRT_ASSIGN_OR_RETURN(shown, CopyBank(file, layout, index, number));
    if (!shown) continue;
    PROFRT_ASSIGN_OR_RETURN(previous, CopyBank(file, layout, 1 - index, number - 1));
    if (CopyHeader(file).run_token != header.run_token) {
      return absl::DataLossError("overwritten while it was read");
    }
    return Snapshot{header, std::move(*shown), std::move(previous)};
  }
  return absl::DataLossError("damaged: the bank that it shows holds no generation");
}

uint64_t ShownGeneration(std::string_view file) {
  if (!format::IsValidFileSize(file.size())) return 0;
  const format::Layout layout(static_cast<uint32_t>(file.size()));
  return GenerationOf(file, layout.banks[layout.SelectedBank(LoadWord(file, layout.selector))]);
}

}  // namespace profrt::tools
