#include "tools/query/pipeline.h"

#include <algorithm>
#include <map>

#include "absl/strings/str_join.h"
#include "tools/base/input_file.h"
#include "tools/base/processes.h"
#include "tools/base/status.h"
#include "tools/base/text.h"
#include "tools/profile/merge.h"
#include "tools/profile/read.h"
#include "tools/profile/time_text.h"
#include "tools/profile/window.h"
#include "tools/query/interpreter_frames.h"
#include "tools/query/namesakes.h"
#include "tools/query/nothing_selected.h"
#include "tools/query/stack_edits.h"

namespace profrt::tools {
namespace {

std::string AsOptions(const Query& query) {
  std::vector<std::string> options;
  const auto add = [&](const char* option, const std::vector<std::string>& values) {
    for (const std::string& value : values) {
      if (!value.empty()) options.push_back(absl::StrCat(option, " ", ForShell(value)));
    }
  };
  add("--from", {query.span.from});
  add("--to", {query.span.to});
  add("--last", {query.span.last});
  add("-p", query.selectors.processes);
  add("-t", query.selectors.threads);
  add("-l", query.selectors.labels);
  add("-f", query.selectors.functions);
  add("--ignore", query.selectors.ignored);
  add("--hide", query.hidden);
  return absl::StrJoin(options, " ");
}

absl::StatusOr<Span> SpanOf(const Query& query, const Profile& profile, const std::string& path) {
  absl::StatusOr<Span> span = ResolveSpan(query.span, profile);
  if (!span.ok()) return About(path, span.status());
  return span;
}

absl::Status CannotCompare(const std::string& path, const Profile& profile,
                           const std::string& cause) {
  const Timeline& timeline = profile.timeline;
  if (!timeline.has_times) {
    return absl::FailedPreconditionError(
        path + ": the span is out of reach: the file does not say when its samples were taken");
  }
  return absl::FailedPreconditionError(
      absl::StrCat(path, ": ", cause, "; the profile has times for ",
                   FormatSpan(TimedExtent(timeline), timeline.run_start_ns)));
}

}  // namespace

absl::StatusOr<std::vector<Profile>> Pipeline::ReadAll() const {
  std::vector<Profile> profiles;
  if (!query_.window) {
    for (const std::string& path : query_.paths) {
      PROFRT_ASSIGN_OR_RETURN(profile, ReadProfile(path));
      profiles.push_back(std::move(profile));
    }
    return profiles;
  }
  std::vector<WindowReader> readers;
  for (const std::string& path : query_.paths) {
    PROFRT_ASSIGN_OR_RETURN(reader, WindowReader::Open(path));
    PROFRT_RETURN_IF_ERROR(CheckIsLive(path));
    readers.push_back(std::move(reader));
  }
  PROFRT_RETURN_IF_ERROR(PollFor(*query_.window, readers));
  for (WindowReader& reader : readers) {
    PROFRT_ASSIGN_OR_RETURN(profile, reader.Take());
    profiles.push_back(std::move(profile));
  }
  return profiles;
}

void Pipeline::TellNews(const std::vector<std::string>& notices, const std::string& path) {
  // A build's profile may have hundreds of programs that are gone.
  constexpr size_t kMaxLines = 8;
  // A collector may see a new build every minute, for years.
  constexpr size_t kMaxRemembered = 10'000;
  if (told_.size() > kMaxRemembered + notices.size()) told_.clear();
  const std::string prefix = query_.paths.size() > 1 ? path + ": " : "";
  size_t news = 0;
  for (const std::string& notice : notices) {
    const std::string line = prefix + notice;
    if (told_.insert(line).second && ++news <= kMaxLines) tell_(line);
  }
  if (news > kMaxLines)
    tell_(absl::StrCat(prefix, "and ", news - kMaxLines, " more notices like these"));
}

absl::StatusOr<std::vector<View>> Pipeline::Refine(std::vector<Profile> profiles,
                                                   Audience audience) {
  std::vector<View> views;
  for (Profile& profile : profiles) {
    // Both views of LoadRestAndSpan() are of one path.
    const std::string& path = query_.paths[std::min(views.size(), query_.paths.size() - 1)];
    if (!query_.sample_type.empty()) {
      PROFRT_RETURN_IF_ERROR(About(path, SelectSampleType(query_.sample_type, profile)));
    }
    if (audience == Audience::kPerson || !query_.selectors.empty()) RestoreIds(profile);
    Coverage coverage = MeasureCoverage(profile);
    SelectByLabels(query_.selectors, profile);
    TellNews(symbolizer_.Symbolize(profile, path), path);
    // The header describes the whole tree, so an export of a part must not carry it.
    if (!query_.selectors.empty()) profile.header.reset();
    views.push_back({std::move(profile), std::move(coverage), AsOptions(query_)});
  }
  if (audience == Audience::kPerson) {
    std::vector<Profile*> all;
    for (View& view : views) all.push_back(&view.profile);
    TellNamesakesApart(all);
  }
  std::map<std::string, size_t> misses;  // By pattern, the views in which it hides nothing.
  for (View& view : views) {
    // First, so that a stack can be selected by a frame that is not shown.
    SelectByFunctions(query_.selectors, view.profile);
    if (audience == Audience::kPerson && !query_.native) LeaveOutInterpreters(view.profile);
    for (const std::string& pattern : HideFrames(query_.hidden, view.profile)) ++misses[pattern];
  }
  const bool has_samples =
      std::ranges::any_of(views, [](const View& view) { return !view.profile.samples.empty(); });
  for (const auto& [pattern, count] : misses) {
    const std::string line = "--hide " + ForShell(pattern) + " matches no function, file or binary";
    if (has_samples && count >= views.size() && told_.insert(line).second) tell_(line);
  }
  return views;
}

absl::StatusOr<std::vector<View>> Pipeline::RefineToSomething(std::vector<Profile> profiles,
                                                              Audience audience) {
  const auto has_samples = [](const Profile& profile) { return !profile.samples.empty(); };
  const bool had_samples = std::ranges::any_of(profiles, has_samples);
  PROFRT_ASSIGN_OR_RETURN(views, Refine(std::move(profiles), audience));
  // In a window it may just have been idle.
  if (had_samples && !query_.window && std::ranges::none_of(views, has_samples, &View::profile)) {
    return About(query_.paths.front(), NothingSelected(views.front().profile, query_.selectors));
  }
  return std::move(views);
}

absl::StatusOr<View> Pipeline::Refine(Profile window, Audience audience) {
  if (!query_.span.empty()) {
    if (const absl::StatusOr<Span> span = ResolveSpan(query_.span, window); span.ok()) {
      SelectSpan(*span, window);
    } else {
      window.samples.clear();
      window.header.reset();
    }
  }
  std::vector<Profile> profiles;
  profiles.push_back(std::move(window));
  PROFRT_ASSIGN_OR_RETURN(views, Refine(std::move(profiles), audience));
  return std::move(views.front());
}

absl::StatusOr<std::vector<View>> Pipeline::Load(Audience audience) {
  PROFRT_ASSIGN_OR_RETURN(profiles, ReadAll());
  for (size_t i = 0; i < profiles.size() && !query_.span.empty(); ++i) {
    PROFRT_ASSIGN_OR_RETURN(span, SpanOf(query_, profiles[i], query_.paths[i]));
    SelectSpan(span, profiles[i]);
  }
  return RefineToSomething(std::move(profiles), audience);
}

absl::StatusOr<std::vector<View>> Pipeline::LoadRestAndSpan() {
  const std::string& path = query_.paths.front();
  PROFRT_ASSIGN_OR_RETURN(sides, ReadAll());
  PROFRT_ASSIGN_OR_RETURN(span, SpanOf(query_, sides[0], path));
  if (!IsInReach(span, sides[0])) return CannotCompare(path, sides[0], "the span is out of reach");
  sides.push_back(Compact(sides[0]));  // A copy, as a live file would have moved on.
  SelectRest(span, sides[0]);
  SelectSpan(span, sides[1]);
  if (sides[0].timeline.SampledNs() == 0) {
    return CannotCompare(path, sides[0], "nothing was sampled outside the span");
  }
  if (sides[1].timeline.SampledNs() == 0) {
    return CannotCompare(path, sides[0], "sampling was paused for all of the span");
  }
  return RefineToSomething(std::move(sides), Audience::kPerson);
}

absl::Status CheckSpan(const Query& query) {
  if (query.span.empty()) return absl::OkStatus();
  PROFRT_ASSIGN_OR_RETURN(profile, ReadProfile(query.paths.front()));
  return SpanOf(query, profile, query.paths.front()).status();
}

absl::Status CheckIsLive(const std::string& path) {
  const auto file = InputFile::OpenRegular(path);
  if (!file.ok() || MayHaveWriters(**file)) return About(path, file.status());
  PROFRT_ASSIGN_OR_RETURN(profile, ReadProfile(path));
  std::string message = path + ": nothing writes to it, as the run has finished";
  if (profile.timeline.has_times) {
    absl::StrAppend(&message, "; it covers ",
                    FormatSpan(profile.timeline.extent, profile.RunStartNs()),
                    ", so select a span with --last or --from");
  }
  return absl::FailedPreconditionError(message);
}

}  // namespace profrt::tools
