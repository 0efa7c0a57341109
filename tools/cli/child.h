// Standing in for a command: its signals go to it, and its end becomes ours.
#ifndef PROFRT_TOOLS_CLI_CHILD_H_
#define PROFRT_TOOLS_CLI_CHILD_H_

#include <functional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"

namespace profrt::tools {

// What a shell exits with when it cannot run a command.
inline constexpr int kCannotExecute = 126;
inline constexpr int kCommandNotFound = 127;

struct Ending {
  int exec_error = 0;  // If not 0, the command never ran.
  int wait_status = 0;
};

// Leaves signals blocked, so that a late one cannot cut the summary short. Calls `on_start` once
// the command runs.
absl::StatusOr<Ending> RunChild(const std::vector<std::string>& command,
                                const std::function<void()>& on_start);

// Returns the child's exit status, or dies of the signal that it died of.
int EndLike(int wait_status);

}  // namespace profrt::tools

#endif  // PROFRT_TOOLS_CLI_CHILD_H_
