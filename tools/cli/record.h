// `profrt record`: runs a command with the runtime preloaded.
#ifndef PROFRT_TOOLS_CLI_RECORD_H_
#define PROFRT_TOOLS_CLI_RECORD_H_

#include <map>
#include <string>
#include <vector>

#include "absl/status/statusor.h"

namespace profrt::tools {

struct RecordOptions {
  std::vector<std::string> command;
  std::string output;
  std::map<std::string, std::string> settings;  // PROFRT_ variables; empty ones are left alone.
};

// Why the runtime would refuse the options' settings or those in the environment, and run the
// command unprofiled; empty if it would not.
std::string FindBadSetting(const RecordOptions& options);

// Returns the command's exit status. If a signal ended it, the same signal ends this process.
absl::StatusOr<int> RunRecord(const RecordOptions& options);

}  // namespace profrt::tools

#endif  // PROFRT_TOOLS_CLI_RECORD_H_
