#include "runtime/format/blank.h"

#include <array>
#include <cstring>

namespace profrt::format {
namespace {

// Writes pieces until one fails.
class PieceWriter {
 public:
  explicit PieceWriter(WriteAt write) : write_(write) {}

  template <typename T>
  void Put(uint32_t offset, const T& value) {
    if (error_ == 0) error_ = write_(offset, &value, sizeof value);
  }
  int error() const { return error_; }

 private:
  WriteAt write_;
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
  if (header.mode == Mode::kFaults) {
    value_type(field::kSampleType, kFaultsText, kCountText);
    value_type(field::kSampleType, kMemoryText, kBytesText);
    value_type(field::kPeriodType, kFaultsText, kCountText);
    out.Integer(field::kPeriod, header.fault_period);
  } else {
    const FixedString time = header.mode == Mode::kWall ? kWallText : kCpuText;
    value_type(field::kSampleType, kSamplesText, kCountText);
    value_type(field::kSampleType, time, kNanosecondsText);
    value_type(field::kPeriodType, time, kNanosecondsText);
    out.Integer(field::kPeriod, header.period_ns);
  }
  out.Integer(field::kTimeNanos, header.start_time_ns);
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

int WriteBlankFile(WriteAt write, const Header& header) {
  FileStart start = {};
  start.header = header;
  const Layout& layout = start.layout = Layout(static_cast<uint32_t>(header.file_size));
  start.header.field_word = WordCovering(field::kSkip, {0, layout.preamble.begin});
  start.header.magic = kMagic;
  start.header.version = kVersion;
  start.header.max_frames = kMaxFrames;
  PieceWriter out(write);
  out.Put(0, start);
  out.Put(layout.preamble.begin, Preamble(header));
  out.Put(layout.selector, layout.SelectorWord(0));
  const Extent rest = {layout.banks[0].whole.end, layout.file_size()};
  out.Put(rest.begin, WordCovering(field::kSkip, rest));
  return out.error() != 0 ? out.error() : WriteBlankBank(write, layout.banks[0], 1, 0);
}

int WriteBlankBank(WriteAt write, const BankLayout& bank, uint64_t generation,
                   uint64_t first_timed_sample) {
  PieceWriter out(write);
  BankHeader header = {};
  header.field_word = WordCovering(field::kSkip, {bank.whole.begin, bank.overflow});
  header.generation = generation;
  header.first_timed_sample = first_timed_sample;
  for (size_t region = 0; region < kRegionCount; ++region) {
    const Extent extent = bank.regions[region];
    header.cursors[region] = extent.begin;
    header.reserved[region] = extent.begin;
    out.Put(extent.begin, WordCovering(field::kFree, extent));
  }
  out.Put(bank.overflow, HiddenOverflowSample());
  out.Put(bank.collected, WordCovering(field::kSkip, {0, kCollectedSampleSize}));
  out.Put(bank.whole.begin, header);
  return out.error();
}

}  // namespace profrt::format
