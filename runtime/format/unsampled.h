// What the header tells of CPU time that has no samples. These figures lie in words that have no
// other meaning, so they are zero in a file whose writers do not know them.
//
// Signal safety: everything here may be called in a handler or a fresh child.
#ifndef PROFRT_RUNTIME_FORMAT_UNSAMPLED_H_
#define PROFRT_RUNTIME_FORMAT_UNSAMPLED_H_

#include <cstdint>

#include "runtime/format/layout.h"

namespace profrt::format {

// Why an executed program does not join the profile.
enum class Obstacle : uint32_t {
  kStatic,       // The loader does not run.
  kPrivileged,   // The loader and the library ignore the environment, as for a setuid program.
  kEnvironment,  // It does not load the library, or does not ask for this profile.
  kNoAccess,     // It cannot open the file, and no descriptor could be passed to it.
  kCount,
};

// For Obstacles(), above the errno value that shares the word.
constexpr uint64_t BitOf(Obstacle obstacle) {
  return uint64_t{1} << (32 + static_cast<uint32_t>(obstacle));
}

// Also for Obstacles(). The first process sets this, and clears it with its final reading.
inline constexpr uint64_t kAwaitsFinalReading = uint64_t{1} << 63;
// A reader adds this to its copy if that reading will never come, as after SIGKILL or a raw exit.
inline constexpr uint64_t kLacksFinalReading = uint64_t{1} << 62;

// Also for Obstacles(). Go passes on the environment that it began with, which may lack PROFRT_RUN.
// So a Go launcher leaves this mark, by which the next program can tell that it asks for this file.
constexpr uint64_t LauncherMark(uint64_t asked_path_hash) {
  return (asked_path_hash | 1) << 40 >> 4;
}

// `header` may be const.

// Those that any program of the run has met.
constexpr auto& Obstacles(auto& header) { return header.losses[kMemoryRefused].error; }

// Processes that have executed a program, and have since neither joined nor been reaped within the
// run. While there is one, real_cpu_ns is only a part of the total.
constexpr auto& UnaccountedProcesses(auto& header) { return header.step_samples[kFullDetail]; }

// Parts of real_cpu_ns.
constexpr auto& UnjoinedProgramsNs(auto& header) { return header.losses[kDiskRefused].unseen_ns; }
constexpr auto& IoUringThreadsNs(auto& header) {
  return header.losses[kFastClockRefused].unseen_ns;
}
constexpr auto& MissedThreadsNs(auto& header) { return header.losses[kMemoryRefused].unseen_ns; }

}  // namespace profrt::format

#endif  // PROFRT_RUNTIME_FORMAT_UNSAMPLED_H_
