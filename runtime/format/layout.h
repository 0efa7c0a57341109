// What lies where in a profile file of the current version. docs/format.md explains why.
//
// Any process of the tree can write anything to the file. Writers therefore compute the Layout
// from the file's size, and check every offset that they read from the file.
//
// Signal safety: everything here may be called in a handler or a fresh child.
#ifndef PROFRT_RUNTIME_FORMAT_LAYOUT_H_
#define PROFRT_RUNTIME_FORMAT_LAYOUT_H_

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>

#include "runtime/format/header.h"
#include "runtime/format/vocabulary.h"
#include "runtime/format/wire.h"

namespace profrt::format {

inline constexpr uint64_t kMinFileSize = uint64_t{64} << 10;
inline constexpr uint64_t kMaxFileSize = uint64_t{1} << 30;
// A file's size is a multiple of this. It is not the machine's page size, which may be larger.
inline constexpr uint32_t kSizeUnit = 4096;

constexpr bool IsValidFileSize(uint64_t size) {
  return size >= kMinFileSize && size <= kMaxFileSize && size % kSizeUnit == 0;
}

// The regions of a bank, in file order: what refers comes before what it refers to. Interpreters'
// functions lie among the mappings, as locations refer to both.
enum Region : uint32_t { kSamples, kLocations, kMappings, kStrings, kRegionCount };

// A sample's two values, each a CounterWord.
struct Counters {
  uint64_t count;
  uint64_t amount;  // Nanoseconds, or in Mode::kFaults bytes.
};

// At the start of a bank.
struct BankHeader {
  uint64_t field_word;  // Hides everything up to BankLayout::overflow.
  uint64_t generation;  // From 1. Odd ones use bank 0, even ones bank 1. 0 while being cleared.
  // Per region: the offset of its free space, and above that the number of records before it.
  std::array<uint64_t, kRegionCount> cursors;
  // Per region: the offset up to which pages are known to exist.
  std::array<uint32_t, kRegionCount> reserved;
  // Entries of the timeline with lower numbers are of the generations that had this bank before.
  uint64_t first_timed_sample;
};

// Follows each record's first word. Records form a trie on their hashes, two bits a level.
struct Node {
  uint64_t hash;
  std::array<uint32_t, 4> children;  // Offsets of records, or 0.
  uint32_t value;                    // An id; for a sample, the offset of its Counters.
};
inline constexpr uint32_t kNodeSize = offsetof(Node, value) + sizeof(Node::value);

struct Extent {
  uint32_t begin;
  uint32_t end;
  constexpr uint32_t size() const { return end - begin; }
  bool operator==(const Extent&) const = default;
};

// Sizes of the two samples that have a fixed place. Each is hidden until it has time.
inline constexpr uint32_t kOverflowSampleSize = 32;   // Ends in Counters.
inline constexpr uint32_t kCollectedSampleSize = 40;  // A CollectedSample.

// How a version divides a bank.
struct BankShares {
  uint32_t header_size;
  std::array<uint32_t, kRegionCount> root_divisors;
  std::array<uint32_t, kRegionCount> percent;
};

// A bank holds one generation of records.
struct BankLayout {
  Extent whole;
  std::array<Extent, kRegionCount> roots;  // Offsets of records; a power of two of them.
  uint32_t overflow;
  uint32_t collected;
  std::array<Extent, kRegionCount> regions;

  constexpr BankLayout() = default;
  constexpr BankLayout(Extent extent, const BankShares& shares)
      : whole(extent), roots(), regions() {
    const uint32_t root_bytes = std::bit_floor(std::min<uint32_t>(whole.size() / 16, 64 << 10));
    uint32_t next = whole.begin + shares.header_size;
    for (size_t i = 0; i < kRegionCount; ++i) {
      roots[i] = {next, next + root_bytes / shares.root_divisors[i]};
      next = roots[i].end;
    }
    overflow = next;
    collected = overflow + kOverflowSampleSize;
    next = collected + kCollectedSampleSize;
    const uint32_t words_per_percent = (whole.end - next) / kWordSize / 100;
    for (size_t i = 0; i < kRegionCount; ++i) {
      regions[i] = {next, next + words_per_percent * shares.percent[i] * uint32_t{kWordSize}};
      next = regions[i].end;
    }
    regions.back().end = whole.end;
  }
  bool operator==(const BankLayout&) const = default;

  // What Generation::InternSample() would give for the overflow sample.
  constexpr uint32_t overflow_counters() const { return collected - uint32_t{sizeof(Counters)}; }
};

// The Header, then the Layout, then zeros for the extents that later releases add to it.
inline constexpr uint32_t kFileStartSize = 1536;
inline constexpr uint32_t kPreambleSize = 760;

// The table of regions. Readers take it from the file, so a later release may move or add some.
struct Layout {
  Extent cpu_reports;   // One word a process: the CPU time that it has reported.
  Extent exits;         // One word a process: the sample that its exit is to be counted in.
  Extent filters;       // Seccomp programs that members of the tree have installed.
  Extent interpreters;  // InterpreterNotes.
  Extent pauses;        // Pauses.
  Extent preamble;      // Sample types, period, markers and fixed strings.
  // A word that hides nothing, or all up to bank 1. Bank 0 is followed by one that hides the rest.
  uint32_t selector;
  std::array<BankLayout, 2> banks;
  Extent timeline;  // Between the banks, where hiding it takes no word of its own.

  constexpr Layout() = default;
  // IsValidFileSize() holds for `file_size`.
  constexpr explicit Layout(uint32_t file_size)
      : cpu_reports{kFileStartSize,
                    kFileStartSize + std::bit_floor(std::min(file_size / 64, 64U << 10))},
        exits{cpu_reports.end, cpu_reports.end + cpu_reports.size() / 16},
        filters{exits.end, exits.end + std::min(file_size / 64, 32U << 10)},
        interpreters{filters.end, filters.end + std::min(cpu_reports.size(), 4U << 10)},
        pauses{interpreters.end, interpreters.end + interpreters.size() / 8},
        preamble{pauses.end, pauses.end + kPreambleSize},
        selector(preamble.end),
        banks(),
        timeline{file_size / 16 * 10, file_size / 16 * 13} {
    constexpr BankShares kShares = {sizeof(BankHeader), {4, 8, 16, 16}, {68, 16, 6, 10}};
    constexpr uint32_t kWord = kWordSize;
    banks = {BankLayout({selector + kWord, timeline.begin - kWord}, kShares),
             BankLayout({timeline.end, file_size}, kShares)};
  }
  bool operator==(const Layout&) const = default;

  constexpr uint32_t file_size() const { return banks[1].whole.end; }

  // The value of the selector that shows `bank` to readers and sends writers to it.
  constexpr uint64_t SelectorWord(size_t bank) const {
    const uint32_t hidden = bank == 0 ? 0 : banks[1].whole.begin - banks[0].whole.begin;
    return FieldWord{field::kSkip, hidden}.Encode();
  }
  constexpr size_t SelectedBank(uint64_t word) const { return word == SelectorWord(1) ? 1 : 0; }
};

// At offset 0.
struct FileStart {
  Header header;
  Layout layout;
};
static_assert(sizeof(FileStart) <= kFileStartSize);

// The bytes from `begin` to `end`, widened to the pages of a machine, as madvise and mmap need.
constexpr Extent WholePages(Extent bytes, uint32_t page_size) {
  return {bytes.begin & -page_size, (bytes.end + page_size - 1) & -page_size};
}

}  // namespace profrt::format

#endif  // PROFRT_RUNTIME_FORMAT_LAYOUT_H_
