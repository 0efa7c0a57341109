// The timeline's rings, which say when each sample was taken and by whom.
//
// Each sample takes the next number from Header::timed_samples, and goes into ring 0. Of each eight
// consecutive numbers, a hash picks one that goes into ring 1 too, and so on. So the number alone
// decides the places, and no writer waits for another or moves another's entry. Every sample has
// the same chance, whatever the rhythm of the program, and a thin ring still counts samples
// exactly.
//
// Signal safety: everything here may be called in a handler or a fresh child.
#ifndef PROFRT_RUNTIME_FORMAT_RINGS_H_
#define PROFRT_RUNTIME_FORMAT_RINGS_H_

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <optional>

#include "runtime/format/layout.h"

namespace profrt::format {

// A ring takes one in 2^kThinningBits of the samples of the ring before it.
inline constexpr int kThinningBits = 3;

// For how many samples an entry of `ring` stands.
constexpr uint64_t ThinningOf(size_t ring) { return uint64_t{1} << kThinningBits * ring; }

// Entries are numbered in each ring. This is the entry of `ring` - 1 that `entry` of `ring`
// repeats.
constexpr uint64_t PickedEntry(size_t ring, uint64_t entry) {
  uint64_t hash = (entry * kRingCount + ring) * 0x9e3779b97f4a7c15;
  hash = (hash ^ hash >> 32) * 0xd6e8feb86659fd93;
  hash = (hash ^ hash >> 32) * 0xd6e8feb86659fd93;
  return entry << kThinningBits | hash >> (64 - kThinningBits);
}

// Amounts are kept as a multiple of this, which is what most samples weigh.
constexpr uint64_t AmountUnit(Mode mode, uint64_t period_ns) {
  return mode == Mode::kFaults ? 4096 : period_ns;
}

struct RingEntry {
  using Words = std::array<uint64_t, 2>;

  // A writer may be killed before or between its two stores, or be overtaken by a whole lap. So
  // each word says on which lap of the ring it was written.
  constexpr Words Encode(uint64_t unit, uint64_t lap) const {
    return {time_ms << 24 | (tid & kIdMask) << 2 | LapMark(lap),
            uint64_t{sample} / kWordSize << 37 | PackAmount(amount, unit) << 24 |
                (pid & kIdMask) << 2 | LapMark(lap)};
  }
  // Empty unless both words are of `lap`.
  static constexpr std::optional<RingEntry> Decode(Words words, uint64_t unit, uint64_t lap) {
    if ((words[0] & 3) != LapMark(lap) || (words[1] & 3) != LapMark(lap)) return std::nullopt;
    return RingEntry{words[0] >> 24, UnpackAmount(words[1] >> 24 & kMaxPacked, unit),
                     static_cast<uint32_t>((words[1] >> 37) * kWordSize),
                     static_cast<uint32_t>(words[1] >> 2 & kIdMask),
                     static_cast<uint32_t>(words[0] >> 2 & kIdMask)};
  }

  uint64_t time_ms;  // Since Header::start_time_ns.
  uint64_t amount;   // Exact for up to 511 whole units, and otherwise right to 0.3% or so.
  uint32_t sample;   // The offset of its Counters, or 0 if its generation has gone.
  uint32_t pid;      // 0 if the sample is no one process's, or ids are not wanted.
  uint32_t tid;

 private:
  static constexpr uint64_t kIdMask = (1 << 22) - 1;  // Linux has no larger ids.
  static constexpr uint64_t kMaxPacked = (1 << 13) - 1;

  static constexpr uint64_t LapMark(uint64_t lap) { return 1 + lap % 3; }

  // A floating-point number of 256ths of the unit: five bits of exponent, and eight of fraction.
  static constexpr uint64_t PackAmount(uint64_t amount, uint64_t unit) {
    if (amount == unit) return 256;
    const uint64_t parts = (std::min(amount, kMaxCounter / 2) * 256 + unit / 2) / unit;
    if (parts < 512) return parts;
    const uint64_t shift = std::bit_width(parts) - 9;
    return std::min((shift << 8) + ((parts >> (shift - 1)) + 1) / 2, kMaxPacked);
  }
  static constexpr uint64_t UnpackAmount(uint64_t packed, uint64_t unit) {
    const uint64_t parts = packed < 512 ? packed : (256 + packed % 256) << (packed / 256 - 1);
    return parts / 256 * unit + parts % 256 * unit / 256;
  }
};
static_assert(kMaxFileSize / kWordSize <= 1 << 27);

// Where the entries lie in Layout::timeline.
class Rings {
 public:
  constexpr explicit Rings(Extent timeline)
      : begin_(timeline.begin), capacity_(timeline.size() / kRingCount / kEntrySize) {}

  static constexpr uint32_t kEntrySize = sizeof(RingEntry::Words);

  // Of each ring, in entries.
  constexpr uint32_t capacity() const { return capacity_; }
  constexpr Extent ExtentOf(size_t ring) const {
    const auto begin = static_cast<uint32_t>(begin_ + ring * capacity_ * kEntrySize);
    return {begin, begin + capacity_ * kEntrySize};
  }
  constexpr uint32_t OffsetOf(size_t ring, uint64_t entry) const {
    return ExtentOf(ring).begin + entry % capacity_ * kEntrySize;
  }
  constexpr uint64_t LapOf(uint64_t entry) const { return entry / capacity_; }

 private:
  uint32_t begin_;
  uint32_t capacity_;
};

}  // namespace profrt::format

#endif  // PROFRT_RUNTIME_FORMAT_RINGS_H_
