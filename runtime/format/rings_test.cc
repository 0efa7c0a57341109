#include "runtime/format/rings.h"

#include <gtest/gtest.h>

#include <cmath>
#include <random>

namespace profrt::format {
namespace {

constexpr uint64_t kPeriodNs = 4'000'000;

uint64_t Kept(uint64_t amount) {
  return RingEntry::Decode(RingEntry{0, amount, 0, 0, 0}.Encode(kPeriodNs, 0), kPeriodNs, 0)
      ->amount;
}

TEST(RingEntry, HoldsTheLargestOfEachField) {
  constexpr uint64_t kThirtyYearsMs = uint64_t{30} * 365 * 86'400'000;
  constexpr uint32_t kLastId = (1 << 22) - 1;
  const RingEntry entry = {kThirtyYearsMs, kPeriodNs << 30, kMaxFileSize - 16, kLastId,
                           kLastId - 1};
  const RingEntry decoded = RingEntry::Decode(entry.Encode(kPeriodNs, 7), kPeriodNs, 7).value();
  EXPECT_EQ(decoded.time_ms, entry.time_ms);
  EXPECT_EQ(decoded.amount, entry.amount);
  EXPECT_EQ(decoded.sample, entry.sample);
  EXPECT_EQ(decoded.pid, entry.pid);
  EXPECT_EQ(decoded.tid, entry.tid);
}

TEST(RingEntry, KeepsWholePeriodsExactlyAndOtherAmountsClosely) {
  for (uint64_t periods = 1; periods < 512; ++periods) {
    EXPECT_EQ(Kept(periods * kPeriodNs), periods * kPeriodNs);
  }
  std::mt19937_64 random(1);
  for (int i = 0; i < 10'000; ++i) {
    const uint64_t amount = kPeriodNs + (random() >> (12 + random() % 40));
    EXPECT_NEAR(static_cast<double>(Kept(amount)) / static_cast<double>(amount), 1, 1.0 / 340);
  }
}

TEST(RingEntry, IsRefusedIfUnwrittenHalfWrittenOrOfTheLapBefore) {
  const RingEntry entry = {5, kPeriodNs, 4096, 1, 1};
  for (uint64_t lap = 1; lap < 8; ++lap) {
    const RingEntry::Words old = entry.Encode(kPeriodNs, lap - 1);
    const RingEntry::Words fresh = entry.Encode(kPeriodNs, lap);
    EXPECT_TRUE(RingEntry::Decode(fresh, kPeriodNs, lap));
    for (const RingEntry::Words words :
         {RingEntry::Words{}, old, RingEntry::Words{fresh[0], old[1]}}) {
      EXPECT_FALSE(RingEntry::Decode(words, kPeriodNs, lap));
    }
  }
}

// As when that many threads take turns.
TEST(Rings, ThinningFavoursNoPlaceInAnyRhythm) {
  constexpr uint64_t kEntries = 100'000;
  for (const uint64_t rhythm : {2, 7, 8, 16, 64, 250, 512}) {
    std::vector<double> picks(rhythm);
    for (uint64_t entry = 0; entry < kEntries; ++entry) {
      ++picks[PickedEntry(1, PickedEntry(2, PickedEntry(3, entry))) % rhythm];
    }
    const double expected = static_cast<double>(kEntries) / static_cast<double>(rhythm);
    for (const double count : picks)
      EXPECT_NEAR(count, expected, 5 * std::sqrt(expected)) << rhythm;
  }
}

TEST(Rings, ADefaultFileReachesBackTwoCpuDays) {
  const Rings rings(Layout(32 << 20).timeline);
  EXPECT_GE(rings.capacity() * ThinningOf(kRingCount - 1) * kPeriodNs,
            uint64_t{48} * 3600'000'000'000);
}

}  // namespace
}  // namespace profrt::format
