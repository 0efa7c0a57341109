#include "tools/cli/commands.h"

#include <unistd.h>

#include "absl/strings/match.h"
#include "absl/strings/str_join.h"
#include "tools/base/output.h"
#include "tools/base/status.h"
#include "tools/base/text.h"
#include "tools/profile/caveats.h"
#include "tools/profile/encode.h"
#include "tools/profile/merge.h"
#include "tools/profile/pause.h"
#include "tools/profile/time_text.h"
#include "tools/render/coverage_text.h"
#include "tools/render/diff.h"
#include "tools/render/export.h"
#include "tools/render/firefox.h"
#include "tools/render/page/page.h"

namespace profrt::tools {
namespace {

std::string Title(const Query& query, const CommandOptions& options, const char* separator) {
  if (!options.title.empty()) return options.title;
  return absl::StrJoin(query.paths, separator,
                       [](std::string* out, const std::string& path) { *out += FileName(path); });
}

ExportFormat FormatFor(const std::string& path) {
  if (absl::EndsWithIgnoreCase(path, "firefox.json")) return ExportFormat::kFirefox;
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

// That export is made of the timed samples, which may be fewer than were counted.
void SayWhatTracksLack(const Timeline& timeline) {
  if (!timeline.has_times)
    return Say("the profile has no times, so each track's order means nothing");
  if (!timeline.notes.empty()) return;
  if (const Span known = TimedExtent(timeline); known != timeline.extent) {
    Say("the tracks hold only " + FormatSpan(known, timeline.run_start_ns) +
        ": earlier times are out of reach");
  }
  if (std::ranges::count(timeline.gaps, Gap::Kind::kThinned, &Gap::kind) != 0) {
    Say("the older part of the tracks is thinned, so its figures are estimates");
  }
}

// A build must not pass, or fail, on a side that does not show what was asked for.
absl::Status CheckCanJudge(const View& view, const std::string& path) {
  std::optional<std::string> cause = CaveatOnReach(view.profile.timeline);
  if (!cause && view.coverage.total == 0) cause = "it has no samples";
  if (!cause) return absl::OkStatus();
  return absl::FailedPreconditionError("--fail-above cannot compare " + path + ": " + *cause);
}

}  // namespace

absl::Status RunReport(const Query& query, const CommandOptions& options) {
  PROFRT_RETURN_IF_ERROR(CheckOutput(kStandardOutput, query.paths));
  PROFRT_ASSIGN_OR_RETURN(views, Pipeline(query).Load());
  View& view = views.front();
  if (options.json) return Print(JsonReport(view.profile, view.coverage));
  std::vector<IdleThreads> idle;
  if (!options.report.shows_idle_threads) idle = TakeOutIdleThreads(view.profile);
  return Print(TextReport(view.profile, view.coverage, idle, options.report));
}

absl::Status RunFlameGraph(const Query& query, const CommandOptions& options) {
  const std::string path = options.output.empty() ? "flamegraph.html" : options.output;
  PROFRT_RETURN_IF_ERROR(CheckOutput(path, query.paths));
  PROFRT_ASSIGN_OR_RETURN(views, Pipeline(query).Load());
  const View& view = views.front();
  return WritePage(
      path, FlameGraphPage(view.profile, view.coverage, Title(query, options, ""), view.selection));
}

absl::StatusOr<bool> RunDiff(const Query& query, const CommandOptions& options) {
  const std::string& path = options.output;
  PROFRT_RETURN_IF_ERROR(CheckOutput(path.empty() ? kStandardOutput : path, query.paths));
  const bool is_one_run = query.paths.size() == 1;
  Pipeline pipeline(query);
  PROFRT_ASSIGN_OR_RETURN(views, is_one_run ? pipeline.LoadRestAndSpan() : pipeline.Load());
  for (size_t i = 0; i < views.size() && options.fail_above && !is_one_run; ++i) {
    PROFRT_RETURN_IF_ERROR(CheckCanJudge(views[i], query.paths[i]));
  }
  // A loss on one side would pass for a change.
  for (size_t i = 0; i < views.size(); ++i) {
    const std::string side = (!is_one_run ? query.paths[i]
                              : i == 0    ? "the rest"
                                          : "the span") +
                             ": ";
    for (const std::string& loss : LossLines(WithoutTrifles(views[i].coverage))) Say(side + loss);
    for (const std::string& loss : InterpreterLines(views[i].profile)) Say(side + loss);
  }
  PROFRT_ASSIGN_OR_RETURN(comparison, Compare({std::move(views[0].profile), views[0].coverage},
                                              {std::move(views[1].profile), views[1].coverage},
                                              {.per_second = is_one_run,
                                               .to_equal_totals = options.normalize,
                                               .keeps_times = !path.empty()}));
  for (const std::string& note : comparison.notes) Say(note);
  if (!path.empty()) {
    PROFRT_RETURN_IF_ERROR(WritePage(
        path, DiffPage(comparison, Title(query, options, " \u2192 "), views[1].selection)));
  }
  if (path != kStandardOutput) {
    // `diff --fail-above 5% | head` still has to fail.
    const absl::Status printed =
        Print(options.json ? JsonDiff(comparison) : TextDiff(comparison, options.report));
    if (!printed.ok() && !absl::IsCancelled(printed)) return printed;
  }
  if (!options.fail_above) return false;
  const std::vector<std::string> regressions = Regressions(comparison, *options.fail_above);
  for (const std::string& line : regressions) Say(line);
  return !regressions.empty();
}

absl::Status RunPause(const std::string& path, bool paused) {
  PROFRT_ASSIGN_OR_RETURN(has_changed, SetPaused(path, paused));
  if (!has_changed) Say(path + (paused ? ": was paused already" : ": was not paused"));
  return absl::OkStatus();
}

absl::Status RunExport(const Query& query, const CommandOptions& options) {
  const std::string path = options.output.empty() ? kStandardOutput : options.output;
  for (const char* ending : {".html", ".htm", ".svg"}) {
    if (!options.format && absl::EndsWithIgnoreCase(path, ending)) {
      return absl::InvalidArgumentError(
          path + ": no export has that ending; profrt flamegraph writes a page");
    }
  }
  const ExportFormat format = options.format.value_or(FormatFor(path));
  if (format == ExportFormat::kPprof && path == kStandardOutput && isatty(STDOUT_FILENO) != 0) {
    return absl::InvalidArgumentError("pprof is binary, so not for a terminal: give -o FILE");
  }
  PROFRT_RETURN_IF_ERROR(CheckOutput(path, query.paths));
  const Audience audience = format == ExportFormat::kPprof ? Audience::kProgram : Audience::kPerson;
  PROFRT_ASSIGN_OR_RETURN(views, Pipeline(query).Load(audience));
  PROFRT_ASSIGN_OR_RETURN(profile, Sum(query, std::move(views)));
  for (const Note& note : profile.timeline.notes) Say(note.text);
  if (format == ExportFormat::kPprof) return WriteOutput(path, ExportPprof(profile));
  if (format == ExportFormat::kFolded) {
    return WriteOutput(path, ExportFolded(profile, options.grouping));
  }
  const std::string title = Title(query, options, " + ");
  if (format == ExportFormat::kSpeedscope) {
    return WriteOutput(path, ExportSpeedscope(profile, options.grouping, title));
  }
  SayWhatTracksLack(profile.timeline);
  return WriteOutput(path, ExportFirefox(profile, title));
}

}  // namespace profrt::tools
