// The start of the profile file: how the run was set up, and what its processes have to tell
// besides their samples.
//
// A field never moves. A new one takes a spare word, which is zero in older files, and a line in
// tools/profile/facts.cc, which carries it through exports, merges and windows.
//
// Signal safety: everything here may be called in a handler or a fresh child.
#ifndef PROFRT_RUNTIME_FORMAT_HEADER_H_
#define PROFRT_RUNTIME_FORMAT_HEADER_H_

#include <array>
#include <cstddef>
#include <cstdint>

namespace profrt::format {

inline constexpr uint64_t kMagic = 0x00007472666f7270;  // "profrt"
inline constexpr uint32_t kVersion = 2;

// What samples measure: CPU time, elapsed time, or the bytes of pages that faulted.
enum class Mode : uint32_t { kCpu, kWall, kFaults };

// The steps by which a sample loses detail as the file fills. Each includes those before it.
enum Step : uint32_t {
  kFullDetail,
  kInterpreterCodeDropped,  // No native frames of an interpreter itself.
  kLabelValuesMerged,       // A new title, name or label value was cut short or became kOtherValue.
  kLabelsDropped,           // No labels set by profrt_set_label.
  kIdsDropped,              // No pid or tid, nor the numbers in a title.
  kLeafRounded,             // The leaf, or each interpreted frame, is just its function.
  kLeafAlone,               // The leaf's callers are replaced by kOverflow.
  kOverflowed,              // Counted under kOverflow alone, with no labels.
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

// Why an executed program does not join the profile.
enum class Obstacle : uint32_t {
  kStatic,       // The loader does not run.
  kPrivileged,   // The loader and the library ignore the environment, as for a setuid program.
  kEnvironment,  // It does not load the library, or does not ask for this profile.
  kNoAccess,     // It cannot open the file, and no descriptor could be passed to it.
  kCount,
};

// For Header::obstacles.
constexpr uint64_t BitOf(Obstacle obstacle) {
  return uint64_t{1} << static_cast<uint32_t>(obstacle);
}

inline constexpr size_t kRingCount = 4;  // Of the timeline.

// Times of day are by CLOCK_REALTIME.
struct Header {
  // These lie at the same place in every version.
  uint64_t field_word;  // Hides everything up to Layout::preamble.
  uint64_t magic;
  uint32_t version;
  Mode mode;
  uint64_t file_size;
  uint64_t run_token;  // Random; tells this run from any other at the same path.
  uint64_t period_ns;  // The real one, which is the tick where perf events are denied.
  uint64_t requested_period_ns;
  uint64_t start_time_ns;

  uint64_t inherited_filters;  // How many seccomp filters the first process had.
  uint64_t fully_allocated;    // 1 if writing to any page cannot fail for lack of space.
  uint64_t fault_period;       // In Mode::kFaults, the mean number of faults between samples.
  uint64_t max_frames;         // Deeper stacks are cut.
  uint64_t filter_bytes;       // Used of Layout::filters.
  // Go passes on the environment that it began with, which may lack PROFRT_RUN. So a Go launcher
  // leaves here a hash of the asked path, by which the next program can tell that it is meant.
  uint64_t launcher_mark;
  uint64_t obstacles;    // Those that any program of the run has met.
  uint64_t end_time_ns;  // When the first process took its final reading; 0 before that.

  // Every sample takes this cache line.
  uint64_t paused_since_ns;  // 0 unless the run is paused.
  uint64_t timed_samples;    // The number that the next sample on the timeline gets.
  std::array<uint32_t, kRingCount> ring_reserved;  // Offsets up to which pages are known to exist.
  uint64_t pauses;                                 // Those that have ended.
  uint64_t paused_ns;                              // How long they lasted.
  uint64_t paused_cpu_ns;                          // The part of real_cpu_ns used while paused.
  uint64_t mappings;  // Of code, in all generations. Tells a reader that there is a new binary.

  uint64_t real_cpu_ns;  // From the kernel's clocks, never from samples. 0 means unknown.
  uint64_t processes;    // Those with a sample; an exec counts anew.
  uint64_t threads;
  // Processes that have executed a program, and have since neither joined nor been reaped within
  // the run. While there is one, real_cpu_ns is only a part of the total.
  uint64_t unaccounted_processes;
  // Parts of real_cpu_ns that have no samples.
  uint64_t unjoined_programs_ns;
  uint64_t io_uring_threads_ns;
  uint64_t missed_threads_ns;
  uint64_t awaits_final_reading;  // 1 from the first process's start until its final reading.
  // A reader sets this in its copy if that reading will never come, as after SIGKILL.
  uint64_t lacks_final_reading;
  uint64_t real_faults;       // In Mode::kFaults, by the kernel's count. 0 means unknown.
  uint64_t estimated_faults;  // Those that were shared out among samples with no perf event.
  // 1 if the processor shows that a sample fell in a page fault. Otherwise that looks like user
  // code.
  uint64_t tells_faults;
  std::array<uint64_t, 36> spare;

  std::array<uint64_t, kStepCount> step_samples;  // Samples that ended at each step but the first.
  std::array<uint64_t, 13 - kStepCount> spare_steps;
  std::array<Loss, kRefusalCount> losses;
  std::array<Loss, 9 - kRefusalCount> spare_losses;

  // The writers' own: CPU time of brief threads that no sample has yet stood for. In Mode::kFaults,
  // their faults.
  std::array<int64_t, 16> brief_pools_ns;
};
static_assert(offsetof(Header, paused_since_ns) == 128 && offsetof(Header, step_samples) == 576 &&
              sizeof(Header) == 1024);

// An entry of Layout::pauses, which holds the latest: pause number n is at n modulo their count.
struct Pause {
  uint64_t begin_ns;
  uint64_t end_ns;
};

}  // namespace profrt::format

#endif  // PROFRT_RUNTIME_FORMAT_HEADER_H_
