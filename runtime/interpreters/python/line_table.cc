#include "runtime/interpreters/python/line_table.h"

#include <cstddef>

namespace profrt::interpreters::python {
namespace {

// Only the first byte of an entry has this bit. Below it come four bits of form, and three that
// count the entry's instructions, less one.
constexpr uint8_t kStartsEntry = 0x80;

// Of the forms that change the line.
constexpr uint32_t kSameLine = 10;  // The next two go one and two lines on.
constexpr uint32_t kNoColumns = 13;
constexpr uint32_t kLong = 14;

// Six bits a byte, lowest first. The lowest of all is the sign.
uint32_t ReadSignedNumber(std::span<const uint8_t> bytes) {
  constexpr uint8_t kMore = 0x40;
  uint32_t value = 0;
  for (size_t i = 0; i < bytes.size() && i < 6; ++i) {
    value |= uint32_t{bytes[i] & (kMore - 1U)} << (6 * i);
    if ((bytes[i] & kMore) == 0) break;
  }
  return (value & 1) != 0 ? -(value >> 1) : value >> 1;
}

}  // namespace

uint32_t FindLine(std::span<const uint8_t> table, uint32_t first_line, uint32_t index) {
  uint32_t line = first_line;
  uint32_t end = 0;
  for (size_t at = 0; at < table.size(); ++at) {
    if ((table[at] & kStartsEntry) == 0) continue;
    const uint32_t form = table[at] >> 3 & 0xf;
    if (form == kNoColumns || form == kLong) {
      line += ReadSignedNumber(table.subspan(at + 1));
    } else if (form > kSameLine && form < kNoColumns) {
      line += form - kSameLine;
    }
    end += (table[at] & 7) + 1;
    if (index < end) return static_cast<int32_t>(line) > 0 ? line : 0;
  }
  return 0;
}

}  // namespace profrt::interpreters::python
