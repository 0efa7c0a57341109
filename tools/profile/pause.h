// `profrt pause` and `profrt resume`: one word of the file, which every process of the tree reads.
#ifndef PROFRT_TOOLS_PROFILE_PAUSE_H_
#define PROFRT_TOOLS_PROFILE_PAUSE_H_

#include <string>

#include "absl/status/statusor.h"

namespace profrt::tools {

// Returns whether that changed anything. An error is one line that starts with the path, and names
// the cause: the run has finished, the file cannot be written, or it is no live file of this
// version.
absl::StatusOr<bool> SetPaused(const std::string& path, bool paused);

}  // namespace profrt::tools

#endif  // PROFRT_TOOLS_PROFILE_PAUSE_H_
