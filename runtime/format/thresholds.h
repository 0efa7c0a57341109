// How full a region may be, in percent, for a new record with each kind of detail. "When the file
// fills" in docs/format.md has the same table.
//
// A server that recycles its workers makes new pids, titles and leaf addresses for ever, but few
// new chains of callers. So most of the samples' room is kept for those, and ids go early: the
// timeline has them too.
#ifndef PROFRT_RUNTIME_FORMAT_THRESHOLDS_H_
#define PROFRT_RUNTIME_FORMAT_THRESHOLDS_H_

#include <cstdint>

namespace profrt::format::room_for {

inline constexpr uint32_t kAnything = 100;

// Of the samples.
inline constexpr uint32_t kInterpreterCode = 15;
inline constexpr uint32_t kOwnLabels = 25;
inline constexpr uint32_t kIds = 30;
inline constexpr uint32_t kExactLeaf = 45;
inline constexpr uint32_t kCallers = 97;

// Of the locations.
inline constexpr uint32_t kInterpreterLeafAddress = 40;
inline constexpr uint32_t kLeafAddress = 60;
inline constexpr uint32_t kSourceLine = 85;
inline constexpr uint32_t kCallerAddress = 95;

// Of the strings.
inline constexpr uint32_t kUnusedTitle = 20;  // That of a process that has had no sample.
inline constexpr uint32_t kWholeTitle = 40;
inline constexpr uint32_t kLabelValue = 60;
inline constexpr uint32_t kLabelKey = 70;

// Of the mappings and the strings. The rest is for a library that is loaded late.
inline constexpr uint32_t kFunction = 90;

// What a threshold is in a given generation. After the first there is a collector, which will
// empty the bank before long, so only a third as much is held back. 0 stays 0.
constexpr uint32_t InGeneration(uint64_t generation, uint32_t percent) {
  return generation <= 1 || percent == 0 ? percent : kAnything - (kAnything - percent) / 3;
}

}  // namespace profrt::format::room_for

#endif  // PROFRT_RUNTIME_FORMAT_THRESHOLDS_H_
