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

namespace profrt::tools {

struct Generation {
  uint64_t number = 0;
  // A whole profile.proto. A sample has the same offset in every copy of its generation.
  std::string pprof;
};

struct Snapshot {
  format::Header header = {};
  std::vector<Interpreter> interpreters;
  Generation shown;
  std::optional<Generation> previous;  // Copied after `shown`.
};

// kFailedPrecondition if the runtime did not write the file.
absl::StatusOr<Snapshot> TakeSnapshot(InputFile& file);
absl::StatusOr<Snapshot> TakeSnapshot(const FileView& file);

}  // namespace profrt::tools

#endif  // PROFRT_TOOLS_PROFILE_SNAPSHOT_H_
