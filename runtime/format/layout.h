// What lies where in the profile file. docs/format.md explains why.
//
// Any process of the tree can write anything to the file. Positions therefore come from Layout,
// which depends on the file's size alone, and every offset read from the file is checked.
//
// Signal safety: everything here may be called in a handler or a fresh child.
#ifndef PROFRT_RUNTIME_FORMAT_LAYOUT_H_
#define PROFRT_RUNTIME_FORMAT_LAYOUT_H_

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <string_view>

#include "runtime/format/wire.h"

namespace profrt::format {

inline constexpr uint64_t kMagic = 0x00007472666f7270;  // "profrt"
inline constexpr uint32_t kVersion = 1;
inline constexpr uint64_t kMinFileSize = uint64_t{64} << 10;
inline constexpr uint64_t kMaxFileSize = uint64_t{1} << 30;
inline constexpr uint32_t kPageSize = 4096;
inline constexpr size_t kMaxFrames = 256;

enum class Mode : uint32_t { kCpu, kWall };

// Frames that stand for something other than code. Each is a function and a location with this id.
enum Marker : uint32_t {
  kTruncated = 1,  // Root of a stack deeper than kMaxFrames.
  kUnwindFailed,   // Root of a stack whose callers could not be found.
  kOverflow,       // Stands for frames that did not fit in the file.
  kCollected,      // The time of all earlier generations.
  kFirstLocationId,
};

// The strings that every file starts with.
enum FixedString : uint32_t {
  kEmptyText,
  kTruncatedText,
  kUnwindFailedText,
  kOverflowText,
  kCollectedText,
  kSamplesText,
  kCountText,
  kCpuText,
  kWallText,
  kNanosecondsText,
  kProcessText,
  kThreadText,
  kPidText,
  kTidText,
  kStateText,
  kRunningText,
  kBlockedText,
  kFirstStringId,
};
inline constexpr std::array<std::string_view, kFirstStringId> kFixedStrings = {
    "",      "[truncated]", "[unwind failed]", "[overflow]", "[collected]", "samples", "count",
    "cpu",   "wall",        "nanoseconds",     "process",    "thread",      "pid",     "tid",
    "state", "running",     "blocked"};

// What stands for a label's value when the file has no room for more values.
inline constexpr std::string_view kOtherValue = "[other]";

// The steps by which a sample loses detail as the file fills. Each includes those before it.
enum Step : uint32_t {
  kFullDetail,
  kLabelValuesMerged,  // A new title, name or label value became kOtherValue.
  kLabelsDropped,      // No labels set by profrt_set_label.
  kIdsDropped,         // No pid or tid.
  kLeafRounded,        // The leaf is the start of its function.
  kLeafAlone,          // The leaf's callers are replaced by kOverflow.
  kOverflowed,         // Counted under kOverflow alone, with no labels.
  kStepCount,
};

// Why something was not sampled as asked.
enum Refusal : uint32_t {
  kTimerRefused,      // A thread got no timer, so was not sampled.
  kMemoryRefused,     // A thread got no record, so was not sampled.
  kSandboxRefused,    // A seccomp filter forbids taking samples at all.
  kFastClockRefused,  // No perf event: sampled at the kernel's tick rate, with the right weights.
  kDiskRefused,       // The file system had no more room: the file counts as full.
  kRefusalCount,
};

struct Loss {
  uint64_t count;      // Threads affected; for kDiskRefused, attempts.
  uint64_t error;      // The latest errno.
  uint64_t unseen_ns;  // CPU time that those threads had used when they or their process ended.
};

// At offset 0.
struct Header {
  uint64_t field_word;  // Hides everything up to Layout::preamble.
  uint64_t magic;
  uint32_t version;
  Mode mode;
  uint64_t file_size;
  uint64_t run_token;  // Random; tells this run from any other at the same path.
  uint64_t period_ns;  // The real one, which is the tick where perf events are denied.
  uint64_t requested_period_ns;
  uint64_t start_time_ns;      // CLOCK_REALTIME.
  uint64_t inherited_filters;  // How many seccomp filters the first process had.
  uint64_t fully_allocated;    // 1 if writing to any page cannot fail for lack of space.

  // These only grow, over all generations.
  uint64_t real_cpu_ns;  // From the kernel's clocks, never from samples. 0 means unknown.
  uint64_t processes;    // Those with a sample; an exec counts anew.
  uint64_t threads;
  uint64_t filter_bytes;                          // Used of Layout::filters.
  std::array<uint64_t, kStepCount> step_samples;  // Samples that ended at each step but the first.
  std::array<Loss, kRefusalCount> losses;

  // The writers' own: CPU time of brief threads that no sample has yet stood for.
  std::array<int64_t, 16> brief_pools_ns;
};

// In file order: what refers comes before what it refers to.
enum Region : uint32_t { kSamples, kLocations, kMappings, kStrings, kRegionCount };

// A count of samples and their nanoseconds, each a CounterWord.
struct Counters {
  uint64_t count;
  uint64_t nanoseconds;
};

// At the start of a bank.
struct BankHeader {
  uint64_t field_word;  // Hides everything up to BankLayout::overflow.
  uint64_t generation;  // From 1. Odd ones use bank 0, even ones bank 1. 0 while being cleared.
  // Per region: the offset of its free space, and above that the number of records before it.
  std::array<uint64_t, kRegionCount> cursors;
  // Per region: the offset up to which pages are known to exist.
  std::array<uint32_t, kRegionCount> reserved;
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
};

// Sizes of the two samples that have a fixed place. Each is hidden until it has time.
inline constexpr uint32_t kOverflowSampleSize = 32;   // Ends in Counters.
inline constexpr uint32_t kCollectedSampleSize = 40;  // A CollectedSample.

// A bank holds one generation of records.
struct BankLayout {
  Extent whole;
  std::array<Extent, kRegionCount> roots;  // Offsets of records; a power of two of them.
  uint32_t overflow;
  uint32_t collected;
  std::array<Extent, kRegionCount> regions;

  constexpr BankLayout() = default;
  constexpr explicit BankLayout(Extent extent) : whole(extent), roots(), regions() {
    constexpr std::array<uint32_t, kRegionCount> kRootShares = {4, 4, 64, 16};
    constexpr std::array<uint32_t, kRegionCount> kPercent = {68, 20, 3, 9};
    const uint32_t root_bytes = std::bit_floor(std::min<uint32_t>(whole.size() / 16, 64 << 10));
    uint32_t next = whole.begin + sizeof(BankHeader);
    for (size_t i = 0; i < kRegionCount; ++i) {
      roots[i] = {next, next + root_bytes / kRootShares[i]};
      next = roots[i].end;
    }
    overflow = next;
    collected = overflow + kOverflowSampleSize;
    next = collected + kCollectedSampleSize;
    const uint32_t words_per_percent = (whole.end - next) / kWordSize / 100;
    for (size_t i = 0; i < kRegionCount; ++i) {
      regions[i] = {next, next + words_per_percent * kPercent[i] * uint32_t{kWordSize}};
      next = regions[i].end;
    }
    regions.back().end = whole.end;
  }
};

inline constexpr uint32_t kHeaderSize = 512;
inline constexpr uint32_t kPreambleSize = 504;
static_assert(sizeof(Header) <= kHeaderSize);

struct Layout {
  Extent ledger;    // One word a process: the CPU time that it has reported.
  Extent exits;     // One word a process: the sample that its exit is to be counted in.
  Extent filters;   // Seccomp programs that members of the tree have installed.
  Extent preamble;  // Sample types, period, markers and fixed strings.
  uint32_t
      selector;  // A word that hides bank 0 or nothing. Bank 0 is followed by one that hides 1.
  std::array<BankLayout, 2> banks;

  constexpr Layout() = default;
  // `file_size` is a multiple of kPageSize, from kMinFileSize to kMaxFileSize.
  constexpr explicit Layout(uint32_t file_size)
      : ledger{kHeaderSize, kHeaderSize + std::bit_floor(std::min(file_size / 64, 64U << 10))},
        exits{ledger.end, ledger.end + ledger.size() / 16},
        filters{exits.end, exits.end + std::min(file_size / 64, 32U << 10)},
        preamble{filters.end, filters.end + kPreambleSize},
        selector(preamble.end),
        banks() {
    const uint32_t second = file_size - file_size / 4;
    banks[0] = BankLayout({selector + uint32_t{kWordSize}, second - uint32_t{kWordSize}});
    banks[1] = BankLayout({second, file_size});
  }

  // The value of the selector that shows `bank` to readers and sends writers to it.
  constexpr uint64_t SelectorWord(size_t bank) const {
    const uint32_t hidden = bank == 0 ? 0 : banks[1].whole.begin - banks[0].whole.begin;
    return FieldWord{field::kSkip, hidden}.Encode();
  }
  constexpr size_t SelectedBank(uint64_t word) const { return word == SelectorWord(1) ? 1 : 0; }
};

constexpr bool IsValidFileSize(uint64_t size) {
  return size >= kMinFileSize && size <= kMaxFileSize && size % kPageSize == 0;
}

}  // namespace profrt::format

#endif  // PROFRT_RUNTIME_FORMAT_LAYOUT_H_
