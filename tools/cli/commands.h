// The commands that read profiles once and write one result.
#ifndef PROFRT_TOOLS_CLI_COMMANDS_H_
#define PROFRT_TOOLS_CLI_COMMANDS_H_

#include <optional>
#include <string>

#include "absl/status/status.h"
#include "tools/query/pipeline.h"
#include "tools/render/named_stacks.h"
#include "tools/render/report.h"

namespace profrt::tools {

enum class ExportFormat { kPprof, kFolded, kSpeedscope, kFirefox };

// Each command uses some of these.
struct CommandOptions {
  ReportOptions report;
  bool json = false;
  std::string output;
  std::string title;
  std::optional<ExportFormat> format;  // Otherwise by the output's name.
  Grouping grouping = Grouping::kRole;
  bool normalize = false;
  std::optional<double> fail_above;  // A share of the total.
};

absl::Status RunReport(const Query& query, const CommandOptions& options);
absl::Status RunFlameGraph(const Query& query, const CommandOptions& options);
// With one path, compares the query's span with the rest. Returns whether `fail_above` was passed.
absl::StatusOr<bool> RunDiff(const Query& query, const CommandOptions& options);
absl::Status RunPause(const std::string& path, bool paused);
// With several paths, this is `merge`.
absl::Status RunExport(const Query& query, const CommandOptions& options);

}  // namespace profrt::tools

#endif  // PROFRT_TOOLS_CLI_COMMANDS_H_
