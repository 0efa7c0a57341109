// Turns zeroed space into an empty profile or an empty bank.
//
// Not for a signal handler or a fresh child.
#ifndef PROFRT_RUNTIME_FORMAT_BLANK_H_
#define PROFRT_RUNTIME_FORMAT_BLANK_H_

#include <cstdint>

#include "runtime/format/layout.h"

namespace profrt::format {

// Writes `size` bytes at `offset` of a file. Returns 0 or an errno value.
using WriteAt = int (*)(int fd, const void* bytes, size_t size, uint64_t offset);

// Fills a file of header.file_size zero bytes with an empty generation 1. Takes the settings from
// `header` and supplies its field word, magic and version. Returns 0 or an errno value.
[[nodiscard]] int WriteBlankFile(WriteAt write, int fd, Header header);

// Fills a zeroed bank with no records. Its generation is the last thing written.
[[nodiscard]] int WriteBlankBank(WriteAt write, int fd, const BankLayout& bank,
                                 uint64_t generation);

// Gives a hidden bank its [collected] sample.
[[nodiscard]] int WriteCollected(WriteAt write, int fd, const BankLayout& bank, uint64_t count,
                                 uint64_t nanoseconds);

// The first word of the overflow sample once it has time.
inline constexpr uint64_t kOverflowShownWord =
    FieldWord{field::kSample, kOverflowSampleSize - kWordSize}.Encode();

}  // namespace profrt::format

#endif  // PROFRT_RUNTIME_FORMAT_BLANK_H_
