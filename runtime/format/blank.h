// Turns zeroed space into an empty profile or an empty bank.
//
// Not for a signal handler or a fresh child.
#ifndef PROFRT_RUNTIME_FORMAT_BLANK_H_
#define PROFRT_RUNTIME_FORMAT_BLANK_H_

#include <cstdint>

#include "absl/functional/function_ref.h"
#include "runtime/format/layout.h"

namespace profrt::format {

// Writes `size` bytes at `offset` of the file. Returns 0 or an errno value.
using WriteAt = absl::FunctionRef<int(uint32_t offset, const void* bytes, size_t size)>;

// Fills a file of header.file_size zero bytes with an empty generation 1. Takes the settings from
// `header` and supplies what the format itself decides. Returns 0 or an errno value.
[[nodiscard]] int WriteBlankFile(WriteAt write, const Header& header);

// Fills a zeroed bank with no records. Its header is the last thing written.
[[nodiscard]] int WriteBlankBank(WriteAt write, const BankLayout& bank, uint64_t generation,
                                 uint64_t first_timed_sample);

// The [collected] sample, in a form that one store can raise while it is shown. A counter word
// holds only two weeks of a large host, so the amount goes on into a ninth byte.
struct CollectedSample {
  static constexpr uint64_t kGoesOn = uint64_t{1} << 63;
  static constexpr uint64_t kMaxAmount = uint64_t{1} << 60;

  explicit constexpr CollectedSample(Counters total)
      : count(CounterWord(std::min(total.count, kMaxCounter))),
        low(CounterWord(total.amount & kMaxCounter) | kGoesOn),
        high(total.amount >> 56 | PadVarint(BytesTag(field::kSkip), 3) << 8 |
             PadVarint(0, 4) << 32) {}

  uint64_t field_word = FieldWord{field::kSample, kCollectedSampleSize - kWordSize}.Encode();
  uint64_t location = BytesTag(field::kLocationIds) | 4 << 8 | PadVarint(kCollected, 4) << 16 |
                      uint64_t{BytesTag(field::kValues)} << 48 | (2 * kWordSize + 1) << 56;
  uint64_t count;
  uint64_t low;
  uint64_t high;  // Filled up with an empty field.
};
static_assert(sizeof(CollectedSample) == kCollectedSampleSize);

// The first word of the overflow sample once it has time.
inline constexpr uint64_t kOverflowShownWord =
    FieldWord{field::kSample, kOverflowSampleSize - kWordSize}.Encode();

}  // namespace profrt::format

#endif  // PROFRT_RUNTIME_FORMAT_BLANK_H_
