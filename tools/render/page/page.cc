#include "tools/render/page/page.h"

#include <array>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "tools/base/text.h"
#include "tools/render/coverage_text.h"
#include "tools/render/json.h"
#include "tools/render/naming_hints.h"
#include "tools/render/noise.h"
#include "tools/render/page/facets.h"
#include "tools/render/page/rows.h"
#include "tools/render/page/times.h"
#include "tools/render/table.h"

namespace profrt::tools {
namespace {

constexpr char kHtml[] =
#include "tools/render/page/page.html.inc"
    ;
constexpr char kStyle[] =
#include "tools/render/page/page.css.inc"
    ;
constexpr char kScript[] =
#include "tools/render/page/page.js.inc"
    ;

// All that the page shows besides its samples.
struct About {
  bool is_diff = false;
  bool is_of_two_runs = false;
  std::string type;
  std::string title;
  std::string summary;
  std::string selection;
  int64_t run_start_ns = 0;          // The page puts this and the next into its reader's time zone.
  Span shown = {};                   // Of a comparison, the second side.
  std::vector<std::string> remarks;  // Always in sight.
  std::vector<std::string> notes;    // Folded away.
  // What script/noise.js goes by.
  std::array<double, 2> sample_weights = {};
  double variance_of_total = 0;
  uint64_t threads = 0;
};

void WriteAbout(const Profile& profile, const About& about, Json& json) {
  constexpr int64_t kMillisecond = 1'000'000;
  const auto write_text = [&](const std::string& text) { json.Value(Printable(text)); };
  const Unit unit = Unit::Named(profile.sample_types[profile.shown_type].unit);
  json.Field("isDiff", about.is_diff);
  json.Field("isOfTwoRuns", about.is_of_two_runs);
  json.Field("title", Printable(about.title));
  json.Field("summary", Printable(about.summary));
  json.Field("selectors", Printable(about.selection));
  json.Field("runStart", about.run_start_ns / kMillisecond);
  json.Field("from", (about.shown.begin_ns - about.run_start_ns) / kMillisecond);
  json.Field("to", (about.shown.end_ns - about.run_start_ns) / kMillisecond);
  json.List("remarks", about.remarks, write_text);
  json.List("notes", about.notes, write_text);
  json.Field("type", Printable(about.type));
  json.Field("unit", Printable(unit.base));
  json.Field("unitFactor", unit.factor);
  json.Field("noise", [&] {
    json.Object([&] {
      json.Field("deviations", kNoiseDeviations);
      json.Field("before", about.sample_weights[0]);
      json.Field("after", about.sample_weights[1]);
      json.Field("ofTotal", about.variance_of_total);
      json.Field("threads", about.threads);
    });
  });
}

std::string Page(const Profile& profile, const About& about) {
  Json json;
  json.Object([&] {
    json.Field("about", [&] { json.Object([&] { WriteAbout(profile, about, json); }); });
    const page::Facets facets(profile);
    facets.Write(json);
    page::WriteTimeline(profile, page::WriteRows(profile, facets, about.is_diff, json),
                        about.is_diff, json);
  });
  // With no "<" in it, nothing can end the element that holds the data.
  const std::string data = absl::StrReplaceAll(json.Text(), {{"<", "\\u003c"}});
  return absl::StrReplaceAll(kHtml,
                             {{"/*style*/", kStyle}, {"/*script*/", kScript}, {"/*data*/", data}});
}

std::vector<std::string> WhatIsMissing(const Profile& profile, const Coverage& coverage) {
  std::vector<std::string> notes = LossLines(coverage);
  for (std::string& hint : NamingHints(profile)) notes.push_back(std::move(hint));
  if (const int64_t negative = (profile.Total() - profile.AbsoluteTotal()) / 2; negative != 0) {
    notes.push_back(
        absl::StrCat(FormatValue(negative, coverage.type.unit),
                     " is in negative values; only stacks that sum to more than zero are drawn"));
  }
  return notes;
}

}  // namespace

std::string FlameGraphPage(const Profile& profile, const Coverage& coverage,
                           const std::string& title, const std::string& selection) {
  std::vector<std::string> remarks = InterpreterLines(profile);
  for (const Note& note : profile.timeline.notes) remarks.push_back(note.text);
  return Page(profile, {.type = coverage.type.type,
                        .title = title,
                        .summary = CoverageLine(coverage),
                        .selection = selection,
                        .run_start_ns = profile.RunStartNs(),
                        .shown = ShownSpan(profile),
                        .remarks = remarks,
                        .notes = WhatIsMissing(profile, coverage),
                        .sample_weights = {0, SampleWeight(profile)},
                        .threads = coverage.threads});
}

std::string DiffPage(const Comparison& comparison, const std::string& title,
                     const std::string& selection) {
  return Page(comparison.profile, {.is_diff = true,
                                   .is_of_two_runs = !comparison.per_second,
                                   .type = comparison.type,
                                   .title = title,
                                   .summary = DiffLine(comparison),
                                   .selection = selection,
                                   .run_start_ns = comparison.profile.timeline.run_start_ns,
                                   .shown = comparison.after,
                                   .remarks = comparison.spans,
                                   .notes = comparison.notes,
                                   .sample_weights = comparison.sample_weights,
                                   .variance_of_total = comparison.totals.variance});
}

}  // namespace profrt::tools
