#include "runtime/format/wire.h"

#include <gtest/gtest.h>

#include <random>

#include "runtime/format/layout.h"

namespace profrt::format {
namespace {

TEST(Wire, PaddedVarintsMatchTheDefinition) {
  std::mt19937_64 random(1);
  for (int i = 0; i < 10000; ++i) {
    const size_t bytes = 1 + random() % 8;
    const uint64_t value = random() >> (64 - 7 * bytes);
    uint64_t expected = 0;
    for (size_t at = 0; at < bytes; ++at) {
      expected |= ((value >> 7 * at & 0x7f) | (at + 1 < bytes ? 0x80 : 0)) << 8 * at;
    }
    ASSERT_EQ(PadVarint(value, bytes), expected);
    ASSERT_EQ(UnpadVarint(expected), value);
  }
}

TEST(Wire, FieldWordsRoundTrip) {
  for (const FieldWord word : {FieldWord{field::kFree, 1 << 30}, FieldWord{field::kClaim + 900, 0},
                               FieldWord{field::kPending, 4096, true}}) {
    const FieldWord decoded = FieldWord::Decode(word.Encode());
    EXPECT_EQ(decoded.number, word.number);
    EXPECT_EQ(decoded.length, word.length);
    EXPECT_EQ(decoded.holds_string, word.holds_string);
  }
}

TEST(Layout, RegionsAreAlignedAndTileEachBank) {
  for (uint64_t size = kMinFileSize; size <= kMaxFileSize; size += size / 16 / 4096 * 4096) {
    const Layout layout(static_cast<uint32_t>(size));
    EXPECT_EQ(layout.banks[1].whole.end, size);
    for (const BankLayout& bank : layout.banks) {
      uint32_t next = bank.collected + kCollectedSampleSize;
      for (const Extent region : bank.regions) {
        ASSERT_EQ(region.begin, next);
        ASSERT_EQ(region.begin % kWordSize, 0);
        ASSERT_GT(region.end, region.begin + 256);
        next = region.end;
      }
      ASSERT_EQ(next, bank.whole.end);
    }
  }
}

}  // namespace
}  // namespace profrt::format
