#include "runtime/format/blank.h"

#include <array>
#include <cstring>

namespace profrt::format {
namespace {

// Writes pieces until one fails.
class Pen {
 public:
  Pen(WriteAt write, int fd) : write_(write), fd_(fd) {}

  template <typename T>
  void Put(uint32_t offset, const T& value) {
    if (error_ == 0) error_ = write_(fd_, &value, sizeof value, offset);
  }
  int error() const { return error_; }

 private:
  WriteAt write_;
  int fd_;
  int error_ = 0;
};

constexpr uint64_t WordCovering(uint32_t number, Extent extent) {
  return FieldWord{number, extent.size() - uint32_t{kWordSize}}.Encode();
}

// Ends `encoder`'s output with a hidden field, so that it fills exactly `size` zeroed bytes.
void HideRest(Encoder& encoder, uint32_t size) {
  const uint64_t word =
      WordCovering(field::kSkip, {static_cast<uint32_t>(encoder.bytes().size()), size});
  encoder.Raw(&word, sizeof word);
}

std::array<uint8_t, kPreambleSize> Preamble(const Header& header) {
  std::array<uint8_t, kPreambleSize> bytes = {};
  Encoder out(bytes.data());
  const auto value_type = [&](uint32_t number, FixedString type, FixedString unit) {
    out.Message(number, [&] {
      out.Integer(field::kType, type);
      out.Integer(field::kUnit, unit);
    });
  };
  const FixedString time = header.mode == Mode::kWall ? kWallText : kCpuText;
  value_type(field::kSampleType, kSamplesText, kCountText);
  value_type(field::kSampleType, time, kNanosecondsText);
  value_type(field::kPeriodType, time, kNanosecondsText);
  out.Integer(field::kPeriod, header.period_ns);
  out.Integer(field::kTimeNanos, header.start_time_ns);
  static_assert(uint32_t{kTruncated} == kTruncatedText && uint32_t{kCollected} == kCollectedText);
  for (uint32_t marker = kTruncated; marker < kFirstLocationId; ++marker) {
    out.Message(field::kFunction, [&] {
      out.Integer(field::kId, marker);
      out.Integer(field::kName, marker);
    });
    out.Message(field::kLocation, [&] {
      out.Integer(field::kId, marker);
      out.Message(field::kLine, [&] { out.Integer(field::kFunctionId, marker); });
    });
  }
  for (const std::string_view text : kFixedStrings) out.String(text);
  HideRest(out, kPreambleSize);
  return bytes;
}

std::array<uint8_t, kOverflowSampleSize> HiddenOverflowSample() {
  std::array<uint8_t, kOverflowSampleSize> bytes = {};
  Encoder out(bytes.data());
  const uint64_t word = WordCovering(field::kSkip, {0, kOverflowSampleSize});
  out.Raw(&word, sizeof word);
  // The id is padded so that the counters are aligned.
  constexpr size_t kIdBytes = 4;
  const uint64_t id = PadVarint(kOverflow, kIdBytes);
  out.Varint(BytesTag(field::kLocationIds));
  out.Varint(kIdBytes);
  out.Raw(&id, kIdBytes);
  out.Counters();
  return bytes;
}

}  // namespace

int WriteBlankFile(WriteAt write, int fd, Header header) {
  const Layout layout(static_cast<uint32_t>(header.file_size));
  header.field_word = WordCovering(field::kSkip, {0, layout.preamble.begin});
  header.magic = kMagic;
  header.version = kVersion;
  Pen pen(write, fd);
  pen.Put(0, header);
  pen.Put(layout.preamble.begin, Preamble(header));
  pen.Put(layout.selector, layout.SelectorWord(0));
  pen.Put(layout.banks[0].whole.end,
          FieldWord{field::kSkip, layout.banks[1].whole.size()}.Encode());
  return pen.error() != 0 ? pen.error() : WriteBlankBank(write, fd, layout.banks[0], 1);
}

int WriteBlankBank(WriteAt write, int fd, const BankLayout& bank, uint64_t generation) {
  Pen pen(write, fd);
  BankHeader header = {};
  header.field_word = WordCovering(field::kSkip, {bank.whole.begin, bank.overflow});
  header.generation = generation;
  for (size_t region = 0; region < kRegionCount; ++region) {
    const Extent extent = bank.regions[region];
    header.cursors[region] = extent.begin;
    header.reserved[region] = extent.begin;
    pen.Put(extent.begin, WordCovering(field::kFree, extent));
  }
  pen.Put(bank.overflow, HiddenOverflowSample());
  pen.Put(bank.collected, WordCovering(field::kSkip, {0, kCollectedSampleSize}));
  pen.Put(bank.whole.begin, header);
  return pen.error();
}

}  // namespace profrt::format
