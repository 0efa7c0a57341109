// A consistent copy of a profrt file, which writers may be changing or may have scribbled on.
#ifndef PROFRT_TOOLS_PROFILE_SNAPSHOT_H_
#define PROFRT_TOOLS_PROFILE_SNAPSHOT_H_

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "runtime/format/layout.h"
#include "tools/base/input_file.h"
#include "tools/profile/file_view.h"
#include "tools/profile/ring_copy.h"

namespace profrt::tools {

struct Generation {
  uint64_t number = 0;
  // A whole profile.proto. A sample has the same offset in every copy of its generation.
  std::string pprof;
  uint64_t first_timed_sample = 0;
  // The samples in the file, from the overflow sample on, and where they start in `pprof`.
  format::Extent samples = {};
  uint32_t samples_in_copy = 0;
};

struct Snapshot {
  format::Header header = {};
  std::vector<Interpreter> interpreters;
  RingCopy rings;  // Copied before the generations.
  Generation shown;
  std::optional<Generation> previous;  // Copied after `shown`.
  int64_t live_at_ns = 0;  // For the caller to set: when it was taken, if the run went on.
};

inline constexpr uint64_t kNoTimedSamples = UINT64_MAX;

// Timed samples with numbers below `first_timed` are left out. kFailedPrecondition if the runtime
// did not write the file.
absl::StatusOr<Snapshot> TakeSnapshot(InputFile& file, uint64_t first_timed = 0);
absl::StatusOr<Snapshot> TakeSnapshot(const FileView& file, uint64_t first_timed = 0);

}  // namespace profrt::tools

#endif  // PROFRT_TOOLS_PROFILE_SNAPSHOT_H_
