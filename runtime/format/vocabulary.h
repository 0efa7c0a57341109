// The names that every profile file starts with, and the limits of a sample.
//
// Signal safety: everything here may be used in a handler or a fresh child.
#ifndef PROFRT_RUNTIME_FORMAT_VOCABULARY_H_
#define PROFRT_RUNTIME_FORMAT_VOCABULARY_H_

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

namespace profrt::format {

inline constexpr size_t kMaxFrames = 1024;

// Of Header::fault_period. A fault that a sample's signal cuts short is made again, so to sample
// every one could keep a thread from ever getting on.
inline constexpr uint32_t kMinFaultPeriod = 2;
inline constexpr uint32_t kMaxFaultPeriod = 100'000;

// Frames that stand for something other than code. Each is a function and a location with this id.
enum Marker : uint32_t {
  kTruncated = 1,  // Root of a stack deeper than kMaxFrames.
  kUnwindFailed,   // Root of a stack whose callers could not be found.
  kOverflow,       // Stands for frames that did not fit in the file.
  kCollected,      // The time of all earlier generations.
  kUnreadable,     // Stands for a part of an interpreter's stack that could not be read.
  kFirstLocationId,
};

// A marker's name has the marker's id.
enum FixedString : uint32_t {
  kEmptyText,
  kTruncatedText,
  kUnwindFailedText,
  kOverflowText,
  kCollectedText,
  kUnreadableText,
  // Sample types and their units.
  kSamplesText,
  kCountText,
  kCpuText,
  kWallText,
  kNanosecondsText,
  kFaultsText,
  kMemoryText,
  kBytesText,
  // Keys of labels.
  kProcessText,
  kThreadText,
  kPidText,
  kTidText,
  kStateText,
  // States: two for each Mode.
  kSyscallText,
  kFaultText,
  kRunningText,
  kBlockedText,
  kCopyText,
  kNewText,
  kFirstStringId,
};
inline constexpr std::array<std::string_view, kFirstStringId> kFixedStrings = {
    "",           "[truncated]", "[unwind failed]",
    "[overflow]", "[collected]", "[unreadable]",
    "samples",    "count",       "cpu",
    "wall",       "nanoseconds", "faults",
    "memory",     "bytes",       "process",
    "thread",     "pid",         "tid",
    "state",      "syscall",     "fault",
    "running",    "blocked",     "copy",
    "new"};
static_assert(kFixedStrings[kUnreadable] == "[unreadable]" && kFixedStrings[kNewText] == "new");

// What stands for a label's value when the file has no room for more values.
inline constexpr std::string_view kOtherValue = "[other]";

enum class Language : uint32_t { kPython, kPhp, kRuby };

// By Language: the name of the mapping that its frames lie in.
inline constexpr std::array<std::string_view, 3> kLanguageMappings = {"[python]", "[php]",
                                                                      "[ruby]"};

enum class InterpreterStatus : uint32_t {
  kRead,            // Its frames are in the stacks.
  kUnknownVersion,  // Its structures are not known, so stacks are native.
  kFaultsNotOurs,   // A wrong read could not be survived, so stacks are native.
};

// An entry of Layout::interpreters. The texts end in NUL.
struct InterpreterNote {
  uint64_t hash;      // Of the rest. Claims the entry.
  uint64_t is_whole;  // Set last.
  Language language;
  InterpreterStatus status;
  std::array<char, 40> version;
  std::array<char, 448> module_path;
};

}  // namespace profrt::format

#endif  // PROFRT_RUNTIME_FORMAT_VOCABULARY_H_
