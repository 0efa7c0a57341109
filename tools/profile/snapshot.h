// A consistent copy of a profrt file, which writers may be changing or may have scribbled on.
#ifndef PROFRT_TOOLS_PROFILE_SNAPSHOT_H_
#define PROFRT_TOOLS_PROFILE_SNAPSHOT_H_

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "runtime/format/layout.h"
#include "tools/profile/input_file.h"

namespace profrt::tools {

struct Generation {
  uint64_t number = 0;
  // A whole profile.proto. A sample has the same offset in every copy of its generation.
  std::string pprof;
};

struct Snapshot {
  format::Header header = {};
  Generation shown;
  std::optional<Generation> previous;  // Copied after `shown`.
};

// Whether a file that starts with `start` was written by the runtime.
bool IsProfrtFile(std::string_view start);

// kFailedPrecondition if the runtime did not write the file.
absl::StatusOr<Snapshot> TakeSnapshot(InputFile& file);

// In these, `file` is the whole of such a file, aligned to 8 bytes. Only used extents are touched.
absl::StatusOr<Snapshot> TakeSnapshot(std::string_view file);
// The number of the generation shown, at the cost of a few loads. 0 if there is none.
uint64_t ShownGeneration(std::string_view file);
// One atomic load.
uint64_t LoadWord(std::string_view file, size_t offset);

}  // namespace profrt::tools

#endif  // PROFRT_TOOLS_PROFILE_SNAPSHOT_H_
