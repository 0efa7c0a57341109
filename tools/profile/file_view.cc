#include "tools/profile/file_view.h"

#include <algorithm>
#include <cstring>

#include "absl/strings/str_cat.h"
#include "tools/base/status.h"
#include "tools/base/text.h"
#include "tools/profile/version1.h"

namespace profrt::tools {
namespace {

using format::BankHeader;
using format::BankLayout;
using format::Extent;
using format::FieldWord;
using format::kWordSize;
namespace field = format::field;

bool IsWithin(Extent inner, Extent outer) {
  return inner.begin % kWordSize == 0 && inner.end % kWordSize == 0 && outer.begin <= inner.begin &&
         inner.begin <= inner.end && inner.end <= outer.end;
}

bool IsSound(const BankLayout& bank, Extent file) {
  bool is_sound = IsWithin(bank.whole, file) &&
                  IsWithin({bank.overflow, bank.collected}, bank.whole) &&
                  bank.overflow >= bank.whole.begin + sizeof(BankHeader) &&
                  bank.collected == bank.overflow + format::kOverflowSampleSize;
  uint32_t next = bank.collected + format::kCollectedSampleSize;
  for (const Extent region : bank.regions) {
    is_sound =
        is_sound && IsWithin(region, bank.whole) && region.begin == next && region.size() != 0;
    next = region.end;
  }
  return is_sound && next == bank.whole.end;
}

bool IsSound(const format::Layout& layout, uint32_t file_size) {
  const Extent file = {format::kFileStartSize, file_size};
  const auto is_in_file = [&](Extent extent) { return IsWithin(extent, file); };
  return std::ranges::all_of(std::array{layout.cpu_reports, layout.interpreters, layout.pauses,
                                        layout.preamble, layout.timeline},
                             is_in_file) &&
         IsSound(layout.banks[0], file) && IsSound(layout.banks[1], file) &&
         layout.selector == layout.preamble.end &&
         layout.banks[0].whole.begin == layout.selector + kWordSize &&
         layout.banks[0].whole.end < layout.banks[1].whole.begin && layout.file_size() == file_size;
}

template <size_t kSize>
std::string TextOf(const std::array<char, kSize>& text) {
  // As the runtime writes strings, so that a path equals that of its mapping.
  return ValidUtf8({text.data(), strnlen(text.data(), kSize)});
}

}  // namespace

bool IsProfrtFile(std::string_view start) {
  constexpr size_t kOffset = offsetof(format::Header, magic);
  return start.size() >= kOffset + sizeof format::kMagic &&
         std::memcmp(&start[kOffset], &format::kMagic, sizeof format::kMagic) == 0;
}

absl::StatusOr<FileView> FileView::Open(std::string_view bytes) {
  if (bytes.size() < format::kFileStartSize) return absl::DataLossError("cut short in its header");
  FileView view(bytes);
  const auto start = view.Read<format::FileStart>(0);
  const uint64_t size = start.header.file_size;
  view.version_ = start.header.version;
  if (view.version_ == 0 || view.version_ > format::kVersion) {
    return absl::FailedPreconditionError(absl::StrCat(
        "has format version ", view.version_, ", and this profrt reads 1 to ", format::kVersion));
  }
  if (!format::IsValidFileSize(size) || size < bytes.size()) {
    return absl::DataLossError(
        absl::StrCat("damaged: it has ", bytes.size(), " bytes, and its header says ", size));
  }
  if (size != bytes.size()) {
    return absl::DataLossError(
        absl::StrCat("cut short: it has ", bytes.size(), " of its ", size, " bytes"));
  }
  view.layout_ = view.version_ == 1 ? version1::LayoutOf(size) : start.layout;
  if (view.version_ != 1 && !IsSound(view.layout_, size)) {
    return absl::DataLossError("damaged: its table of regions does not fit it");
  }
  return view;
}

absl::Status FileView::With(InputFile& file,
                            absl::FunctionRef<absl::Status(const FileView&)> read) {
  return file.View([&](std::string_view bytes) {
    if (bytes.empty()) return absl::DataLossError("is empty");
    if (!IsProfrtFile(bytes)) {
      return absl::FailedPreconditionError(
          "not a file that the profrt runtime writes, so it has no live window");
    }
    PROFRT_ASSIGN_OR_RETURN(view, Open(bytes));
    return read(view);
  });
}

void FileView::Copy(Extent extent, void* out) const {
  for (uint32_t done = 0; done < extent.size(); done += kWordSize) {
    const uint64_t word = Load(extent.begin + done);
    std::memcpy(static_cast<char*>(out) + done, &word, sizeof word);
  }
}

format::Header FileView::ReadHeader() const {
  return version_ == 1 ? version1::Upgrade(Read<version1::Header>(0)) : Read<format::Header>(0);
}

BankHeader FileView::ReadBankHeader(size_t bank) const {
  auto header = Read<BankHeader>(layout_.banks[bank].whole.begin);
  if (version_ == 1) header.first_timed_sample = 0;
  return header;
}

std::vector<Interpreter> FileView::ReadInterpreters() const {
  using format::InterpreterNote;
  std::vector<Interpreter> interpreters;
  const Extent notes = layout_.interpreters;
  for (uint32_t at = notes.begin; at + sizeof(InterpreterNote) <= notes.end;
       at += sizeof(InterpreterNote)) {
    if (Load(at + offsetof(InterpreterNote, is_whole)) == 0) continue;
    const auto note = Read<InterpreterNote>(at);
    AddInterpreter({note.language, TextOf(note.version), TextOf(note.module_path), note.status},
                   interpreters);
  }
  return interpreters;
}

bool FileView::HasToken(uint64_t run_token) const {
  return Load(offsetof(format::Header, magic)) == format::kMagic &&
         Load(offsetof(format::Header, run_token)) == run_token;
}

uint64_t FileView::GenerationOf(size_t bank) const {
  return Load(layout_.banks[bank].whole.begin + offsetof(BankHeader, generation));
}

uint64_t FileView::EndOfField(uint64_t offset, uint32_t limit) const {
  // It has a tag of one byte, and a length of one or two.
  if (offset + 3 > limit) return UINT64_MAX;
  const auto first = static_cast<uint8_t>(bytes_[offset + 1]);
  const auto second = static_cast<uint8_t>(bytes_[offset + 2]);
  return offset + (first < 0x80 ? 2 + first : 3 + (first & 0x7f) + (second << 7));
}

absl::Status FileView::ForEachRecord(Extent region,
                                     absl::FunctionRef<void(const Record&)> visit) const {
  for (uint32_t at = region.begin;;) {
    const uint64_t word = Load(at);
    const FieldWord decoded = FieldWord::Decode(word);
    const bool is_claim = decoded.number >= field::kClaim;
    const bool is_published = decoded.number == field::kSkip;
    uint64_t end = uint64_t{at} + kWordSize + decoded.length;
    // Free space always reaches the region's end, so a word that says otherwise is damage.
    if ((is_claim || decoded.number == field::kFree) && end == region.end) {
      if (is_claim) visit({{at, at}, word, false});
      return absl::OkStatus();
    }
    if (is_published) end = EndOfField(end, region.end);
    if ((!is_published && decoded.number != field::kPending) || decoded.Encode() != word ||
        end >= region.end || end % kWordSize != 0) {
      return absl::DataLossError(absl::StrCat("damaged: no valid record at byte ", at));
    }
    visit({{at, static_cast<uint32_t>(end)}, word, is_published});
    at = static_cast<uint32_t>(end);
  }
}

}  // namespace profrt::tools
