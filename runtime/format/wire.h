// The protocol buffer encoding of the profile file. docs/format.md explains the scheme.
//
// Signal safety: everything here may be called in a handler or a fresh child.
#ifndef PROFRT_RUNTIME_FORMAT_WIRE_H_
#define PROFRT_RUNTIME_FORMAT_WIRE_H_

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>
#include <string_view>

namespace profrt::format {

// Field numbers of pprof's profile.proto.
namespace field {
enum Profile : uint32_t {
  kSampleType = 1,
  kSample = 2,
  kMapping = 3,
  kLocation = 4,
  kFunction = 5,
  kString = 6,
  kTimeNanos = 9,
  kPeriodType = 11,
  kPeriod = 12,
};
enum ValueType : uint32_t { kType = 1, kUnit = 2 };
enum Sample : uint32_t { kLocationIds = 1, kValues = 2, kLabel = 3 };
enum Label : uint32_t { kLabelKey = 1, kLabelText = 2, kLabelNumber = 3 };
enum Mapping : uint32_t {
  kStart = 2,
  kLimit = 3,
  kFileOffset = 4,
  kPath = 5,
  kBuildId = 6,
  kHasFunctions = 7,
  kHasFilenames = 8,
  kHasLineNumbers = 9,
  kHasInlineFrames = 10,
};
enum Location : uint32_t { kMappingId = 2, kAddress = 3, kLine = 4 };
enum Line : uint32_t { kFunctionId = 1, kLineNumber = 2 };
enum Function : uint32_t { kName = 2, kSystemName = 3, kFilename = 4, kStartLine = 5 };
inline constexpr uint32_t kId = 1;  // Of a mapping, a location or a function.

// Our own, which pprof readers skip.
enum Private : uint32_t {
  kSkip = 1000,     // Bookkeeping, or something hidden.
  kPending = 1001,  // A record that its owner has not published yet.
  kFree = 1002,     // The unused rest of a region.
  kClaim = 20000,   // Plus n: free space whose first n words are spoken for.
};
}  // namespace field

inline constexpr size_t kWordSize = 8;

// `value` as a varint of exactly `bytes` bytes (at most 8), in memory order.
constexpr uint64_t PadVarint(uint64_t value, size_t bytes) {
  // Adding the upper bits to themselves moves them up by one.
#pragma GCC unroll 8
  for (size_t i = 1; i < bytes; ++i) value += value & ~uint64_t{0} << (8 * i - 1);
  return value | (0x8080808080808080 & ((uint64_t{1} << 8 * (bytes - 1)) - 1));
}

constexpr uint64_t UnpadVarint(uint64_t bytes) {
  bytes = (bytes & 0x007f007f007f007f) | (bytes & 0x7f007f007f007f00) >> 1;
  bytes = (bytes & 0x00003fff00003fff) | (bytes & 0x3fff00003fff0000) >> 2;
  return (bytes & 0x000000000fffffff) | (bytes & 0x0fffffff00000000) >> 4;
}

// A counter is a varint that fills a word.
inline constexpr uint64_t kMaxCounter = (uint64_t{1} << 56) - 1;
constexpr uint64_t CounterWord(uint64_t value) { return PadVarint(value, kWordSize); }

constexpr uint32_t BytesTag(uint32_t number) { return number << 3 | 2; }

// The tag and length of a field, packed in one word so that one store changes both.
struct FieldWord {
  uint32_t number;
  uint32_t length;  // Bytes of the field after this word.
  // Strings are numbered by position, so one that is not published yet holds its place with an
  // empty string at the start of its word.
  bool holds_string = false;

  static constexpr uint64_t kEmptyString = BytesTag(field::kString);

  constexpr uint64_t Encode() const {
    if (!holds_string) return PadVarint(BytesTag(number), 3) | PadVarint(length, 5) << 24;
    return kEmptyString | PadVarint(BytesTag(number), 2) << 16 | PadVarint(length, 4) << 32;
  }

  static constexpr FieldWord Decode(uint64_t word) {
    const bool holds_string = (word & 0xffff) == kEmptyString;
    const uint64_t tag = holds_string ? word >> 16 & 0xffff : word & 0xffffff;
    return {static_cast<uint32_t>(UnpadVarint(tag) >> 3),
            static_cast<uint32_t>(UnpadVarint(word >> (holds_string ? 32 : 24))), holds_string};
  }
};

// Appends fields to a buffer that the caller has made large enough.
class Encoder {
 public:
  static constexpr size_t kMaxMessage = (1 << 14) - 1;

  explicit Encoder(uint8_t* buffer) : start_(buffer), next_(buffer) {}

  void Varint(uint64_t value) {
    for (; value >= 0x80; value >>= 7) *next_++ = static_cast<uint8_t>(value | 0x80);
    *next_++ = static_cast<uint8_t>(value);
  }

  void Varints(std::span<const uint32_t> values) {
    // Bytes written through a member could alias it, which would keep it out of a register.
    Encoder local = *this;
    for (const uint32_t value : values) local.Varint(value);
    *this = local;
  }

  void Integer(uint32_t number, uint64_t value) {
    Varint(number << 3);
    Varint(value);
  }

  void Raw(const void* bytes, size_t size) {
    std::memcpy(next_, bytes, size);
    next_ += size;
  }

  void String(std::string_view text) {
    Varint(BytesTag(field::kString));
    Varint(text.size());
    Raw(text.data(), text.size());
  }

  // A field of at most kMaxMessage bytes, which `fill()` appends.
  template <typename Fill>
  void Message(uint32_t number, const Fill& fill) {
    Varint(BytesTag(number));
    uint8_t* const length = next_;
    next_ += 2;
    fill();
    const auto padded = static_cast<uint16_t>(PadVarint(next_ - length - 2, 2));
    std::memcpy(length, &padded, sizeof padded);
  }

  // A sample's values. They come last in a sample, so that its end locates them.
  void Counters() {
    Varint(BytesTag(field::kValues));
    Varint(2 * kWordSize);
    constexpr uint64_t kZeros[] = {CounterWord(0), CounterWord(0)};
    Raw(kZeros, sizeof kZeros);
  }

  std::span<const uint8_t> bytes() const { return {start_, next_}; }

 private:
  uint8_t* start_;
  uint8_t* next_;
};

}  // namespace profrt::format

#endif  // PROFRT_RUNTIME_FORMAT_WIRE_H_
