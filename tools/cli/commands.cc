#include "tools/cli/commands.h"

#include <unistd.h>

#include "absl/strings/match.h"
#include "absl/strings/str_join.h"
#include "tools/base/output.h"
#include "tools/base/status.h"
#include "tools/profile/encode.h"
#include "tools/profile/merge.h"
#include "tools/render/coverage_text.h"
#include "tools/render/diff.h"
#include "tools/render/export.h"
#include "tools/render/flamegraph.h"

namespace profrt::tools {
namespace {

std::string Title(const Query& query, const CommandOptions& options, const char* separator) {
  if (!options.title.empty()) return options.title;
  return absl::StrJoin(query.paths, separator, [](std::string* out, const std::string& path) {
    *out += path.substr(path.rfind('/') + 1);
  });
}

ExportFormat FormatFor(const std::string& path) {
  if (absl::EndsWithIgnoreCase(path, ".json")) return ExportFormat::kSpeedscope;
  for (const char* ending : {".folded", ".collapsed", ".txt"}) {
    if (absl::EndsWithIgnoreCase(path, ending)) return ExportFormat::kFolded;
  }
  return ExportFormat::kPprof;
}

absl::Status WritePage(const std::string& path, const std::string& page) {
  PROFRT_RETURN_IF_ERROR(WriteOutput(path, page));
  if (path != kStandardOutput && isatty(STDERR_FILENO) != 0) Say("wrote " + path);
  return absl::OkStatus();
}

absl::StatusOr<Profile> Sum(const Query& query, std::vector<View> views) {
  if (views.size() == 1) return std::move(views.front().profile);
  Merger merger;
  for (size_t i = 0; i < views.size(); ++i) {
    PROFRT_RETURN_IF_ERROR(About(query.paths[i], merger.Add(views[i].profile)));
  }
  Profile sum = merger.Take();
  if (query.window) sum.duration_ns = views.front().profile.duration_ns;
  return sum;
}

}  // namespace

absl::Status RunReport(const Query& query, const CommandOptions& options) {
  PROFRT_RETURN_IF_ERROR(CheckOutput(kStandardOutput, query.paths));
  PROFRT_ASSIGN_OR_RETURN(views, Pipeline(query).Load());
  const View& view = views.front();
  return Print(options.json ? JsonReport(view.profile, view.coverage)
                            : TextReport(view.profile, view.coverage, options.report));
}

absl::Status RunFlameGraph(const Query& query, const CommandOptions& options) {
  const std::string path = options.output.empty() ? "flamegraph.html" : options.output;
  PROFRT_RETURN_IF_ERROR(CheckOutput(path, query.paths));
  PROFRT_ASSIGN_OR_RETURN(views, Pipeline(query).Load());
  const View& view = views.front();
  return WritePage(path, FlameGraphPage(view.profile, view.coverage, Title(query, options, "")));
}

absl::Status RunDiff(const Query& query, const CommandOptions& options) {
  const std::string& path = options.output;
  PROFRT_RETURN_IF_ERROR(CheckOutput(path.empty() ? kStandardOutput : path, query.paths));
  PROFRT_ASSIGN_OR_RETURN(views, Pipeline(query).Load());
  // A loss on one side would pass for a change.
  for (size_t i = 0; i < views.size(); ++i) {
    for (const std::string& loss : LossLines(views[i].coverage)) Say(query.paths[i] + ": " + loss);
  }
  PROFRT_ASSIGN_OR_RETURN(comparison, Compare(std::move(views[0].profile),
                                              std::move(views[1].profile), options.normalize));
  for (const std::string& note : comparison.notes) Say(note);
  if (!path.empty()) {
    PROFRT_RETURN_IF_ERROR(
        WritePage(path, DiffPage(comparison, Title(query, options, " \u2192 "))));
    if (path == kStandardOutput) return absl::OkStatus();
  }
  return Print(options.json ? JsonDiff(comparison) : TextDiff(comparison, options.report));
}

absl::Status RunExport(const Query& query, const CommandOptions& options) {
  const std::string path = options.output.empty() ? kStandardOutput : options.output;
  const ExportFormat format = options.format.value_or(FormatFor(path));
  if (format == ExportFormat::kPprof && path == kStandardOutput && isatty(STDOUT_FILENO) != 0) {
    return absl::InvalidArgumentError("pprof is binary, so not for a terminal: give -o FILE");
  }
  PROFRT_RETURN_IF_ERROR(CheckOutput(path, query.paths));
  PROFRT_ASSIGN_OR_RETURN(views, Pipeline(query).Load());
  PROFRT_ASSIGN_OR_RETURN(profile, Sum(query, std::move(views)));
  if (format == ExportFormat::kPprof) return WriteOutput(path, ExportPprof(profile));
  if (format == ExportFormat::kFolded)
    return WriteOutput(path, ExportFolded(profile, options.grouping));
  return WriteOutput(path,
                     ExportSpeedscope(profile, options.grouping, Title(query, options, " + ")));
}

}  // namespace profrt::tools
