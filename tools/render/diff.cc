#include "tools/render/diff.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "tools/base/status.h"
#include "tools/profile/merge.h"
#include "tools/render/comparable.h"
#include "tools/render/coverage_text.h"
#include "tools/render/json.h"
#include "tools/render/noise.h"
#include "tools/render/summary.h"
#include "tools/render/table.h"

namespace profrt::tools {
namespace {

// Leaves each sample two values: its own, times `scale`, on `side`, and 0 on the other.
void MoveToSide(Profile& profile, size_t side, long double scale) {
  std::vector<int64_t> values(2 * profile.samples.size());
  // Rounding the running sum keeps the total exact.
  int64_t sum = 0;
  int64_t scaled_sum = 0;
  for (size_t i = 0; i < profile.samples.size(); ++i) {
    sum += profile.Value(profile.samples[i]);
    values[2 * i + side] = std::llround(static_cast<long double>(sum) * scale) - scaled_sum;
    scaled_sum += values[2 * i + side];
    profile.samples[i].first_value = 2 * i;
  }
  const std::string unit = profile.sample_types[profile.shown_type].unit;
  profile.values = std::move(values);
  profile.sample_types = {{"before", unit}, {"after", unit}};
  profile.header.reset();
}

// Returns where the second side lies on the timeline that both will share, if they can have one.
Span JoinTimelines(Profile& before, Profile& after, Scaling scaling) {
  // Timed amounts are of the last sample type.
  const auto has_times = [](const Profile& side) {
    return side.timeline.has_times && side.shown_type + 1 == side.sample_types.size();
  };
  if (!scaling.keeps_times || !has_times(before) || !has_times(after)) {
    before.DropTimeline();
    after.DropTimeline();
  } else if (!scaling.per_second) {
    Shift(after.timeline, before.timeline.extent.end_ns - after.timeline.extent.begin_ns);
    after.timeline.run_start_ns = before.timeline.run_start_ns;
  }
  return after.timeline.extent;
}

struct Changes {
  std::map<std::string, Change> roles;
  std::map<std::string, Change> functions;
};

// Adds one side's part to the variances. A difference of two sums has the variance of both.
void AddNoise(const Side& side, size_t index, double scale, Comparison& comparison,
              Changes& changes) {
  const Noise noise(side.profile, side.coverage);
  const NamedStacks stacks(side.profile);
  const Roles roles(side.profile);
  Noise::Spread total;
  std::vector<Noise::Spread> of_roles(roles.size());
  std::vector<Noise::Spread> of_names(stacks.size());
  for (const Sample& sample : side.profile.samples) {
    const Noise::Spread spread = noise.Of(sample);
    total += spread;
    of_roles[roles.Of(sample.label_set)] += spread;
    for (const NamedStacks::Owner owner : stacks.OwnersOf(sample)) of_names[owner.name] += spread;
  }
  const auto variance = [&](const Noise::Spread& sum) {
    return noise.Variance(sum) * scale * scale;
  };
  const auto weight = [&](const Noise::Spread& sum) {
    return (sum.by_sampling + sum.by_thinning) / sum.value * scale;
  };
  comparison.totals.variance += variance(total);
  if (total.value != 0) comparison.sample_weights[index] = weight(total);
  for (uint32_t role = 0; role < roles.size(); ++role) {
    changes.roles[roles.Name(role)].total.variance += variance(of_roles[role]);
  }
  for (uint32_t name = 0; name < stacks.size(); ++name) {
    if (of_names[name].value == 0) continue;
    Measure& own = changes.functions[stacks.Name(name)].own;
    own.variance += variance(of_names[name]);
    // A sample of a huge page is no measure for a function of small ones.
    if (side.coverage.faults) own.sample_weights[index] = weight(of_names[name]);
  }
}

// Sums with callees are judged by the mean weight of a sample.
void EstimateVariance(const Comparison& comparison, Measure& measure) {
  for (const size_t side : {0, 1}) {
    measure.variance +=
        std::abs(static_cast<double>(measure[side])) * comparison.sample_weights[side];
  }
}

// What is beyond noise goes first.
std::vector<Change> LargestFirst(std::vector<Change> changes, bool by_total) {
  std::ranges::stable_sort(changes, std::greater(), [&](const Change& change) {
    const Measure& first = by_total ? change.total : change.own;
    const Measure& second = by_total ? change.own : change.total;
    return std::tuple(first.delta() != 0 && !first.IsNoise(), std::abs(first.delta()),
                      change.origin, change.own.values != change.self.values,
                      std::abs(second.delta()));
  });
  return changes;
}

std::vector<Change> Listed(std::map<std::string, Change>& by_name, bool by_total) {
  std::vector<Change> changes;
  for (auto& [name, change] : by_name) {
    change.name = name;
    if (change.total.values != Measure().values || change.self.values != Measure().values) {
      changes.push_back(std::move(change));
    }
  }
  return LargestFirst(std::move(changes), by_total);
}

// What each side's values are multiplied by.
absl::StatusOr<std::array<long double, 2>> Scales(const std::array<Side, 2>& sides, Scaling scaling,
                                                  Comparison& comparison) {
  std::array<long double, 2> scales = {1, 1};
  std::array<long double, 2> totals = {};
  for (const size_t side : {0, 1}) {
    const Profile& profile = sides[side].profile;
    if (scaling.per_second)
      scales[side] = 1e9L / std::max<int64_t>(profile.timeline.SampledNs(), 1);
    totals[side] = scales[side] * profile.Total();
    if (scales[side] * profile.AbsoluteTotal() > 0x1p61L) {
      return absl::OutOfRangeError("the span is too short for a rate");
    }
  }
  comparison.per_second = scaling.per_second;
  if (!scaling.to_equal_totals) return scales;
  if (totals[0] <= 0 || totals[1] <= 0) {
    return absl::FailedPreconditionError(
        "cannot scale to equal totals: one profile has no samples");
  }
  scales[0] *= totals[1] / totals[0];
  comparison.scale = static_cast<double>(totals[1] / totals[0]);
  return scales;
}

std::vector<std::string> DescribeSpans(const std::array<Side, 2>& sides, bool are_of_one_run) {
  std::vector<std::string> lines;
  if (are_of_one_run) {
    lines = TimeLines(sides[1].profile);
    for (const std::string& note : sides[0].profile.timeline.NoteTexts()) {
      lines.push_back("in the rest, " + note);
    }
    return lines;
  }
  for (const size_t side : {0, 1}) {
    for (const std::string& line : TimeLines(sides[side].profile)) {
      lines.push_back((side == 0 ? "before: " : "after: ") + line);
    }
  }
  return lines;
}

std::string Amount(const Comparison& comparison, int64_t value) {
  return FormatValue(value, comparison.profile.sample_types[0].unit);
}

std::string Signed(const Comparison& comparison, const Measure& measure) {
  return (measure.delta() > 0 ? "+" : "") + Amount(comparison, measure.delta());
}

std::string Relative(const Measure& measure) {
  if (measure.IsNoise()) return "noise";
  if (measure[0] == 0) return measure[1] == 0 ? "" : "new";
  if (measure[1] == 0) return "gone";
  return absl::StrFormat(
      "%+.1f%%", 100 * static_cast<double>(measure.delta()) / static_cast<double>(measure[0]));
}

Ink InkFor(const Measure& measure) {
  if (measure.delta() == 0 || measure.IsNoise()) return Ink::kPlain;
  return measure.delta() > 0 ? Ink::kRed : Ink::kBlue;
}

// Whether some function has more of the total than it had, beyond noise.
bool HasAShareGrown(const Comparison& comparison) {
  const double scale = static_cast<double>(comparison.totals[1]) /
                       static_cast<double>(std::max<int64_t>(comparison.totals[0], 1));
  return std::ranges::any_of(comparison.functions, [&](const Change& change) {
    Measure scaled = change.own;
    scaled.values[0] = std::llround(static_cast<double>(scaled[0]) * scale);
    return scaled.delta() > 0 && !scaled.IsNoise();
  });
}

}  // namespace

bool Measure::IsNoise() const {
  if (delta() == 0 || variance == 0) return false;
  const double ratio = VarianceRatioIfUnchanged(
      {static_cast<double>(values[0]), static_cast<double>(values[1])}, sample_weights);
  return std::abs(static_cast<double>(delta())) <= kNoiseDeviations * std::sqrt(variance * ratio);
}

absl::StatusOr<Comparison> Compare(Side before, Side after, Scaling scaling) {
  const ValueType& old_type = before.profile.sample_types[before.profile.shown_type];
  const ValueType& new_type = after.profile.sample_types[after.profile.shown_type];
  if (old_type != new_type) {
    return absl::FailedPreconditionError(absl::StrCat("cannot compare ", old_type.type, "/",
                                                      old_type.unit, " with ", new_type.type, "/",
                                                      new_type.unit));
  }
  Comparison comparison;
  comparison.type = new_type.type;
  std::array<Side, 2> sides = {std::move(before), std::move(after)};
  PROFRT_ASSIGN_OR_RETURN(scales, Scales(sides, scaling, comparison));
  comparison.notes = MakeComparable(sides[0].profile, sides[1].profile);
  comparison.spans = DescribeSpans(sides, scaling.per_second);
  Changes changes;
  Merger merger;
  for (const size_t side : {0, 1}) {
    AddNoise(sides[side], side, static_cast<double>(scales[side]), comparison, changes);
  }
  comparison.after = JoinTimelines(sides[0].profile, sides[1].profile, scaling);
  for (const size_t side : {0, 1}) {
    MoveToSide(sides[side].profile, side, scales[side]);
    PROFRT_RETURN_IF_ERROR(merger.Add(sides[side].profile));
  }
  comparison.profile = merger.Take();
  NamedStacks stacks(comparison.profile);
  for (const size_t side : {0, 1}) {
    comparison.profile.shown_type = side;
    comparison.totals.values[side] = comparison.profile.Total();
    for (const Group& role : SumGroups(stacks).roles) {
      changes.roles[role.role].total.values[side] = role.value;
    }
    for (const FunctionSum& sum : SumFunctions(stacks)) {
      Change& change = changes.functions[stacks.Name(sum.name)];
      change.origin = stacks.OriginOf(sum.name);
      change.self.values[side] += sum.self;
      change.own.values[side] += sum.own;
      change.total.values[side] += sum.total;
    }
  }
  comparison.totals.sample_weights = comparison.sample_weights;
  for (auto& [name, change] : changes.roles)
    change.total.sample_weights = comparison.sample_weights;
  for (auto& [name, change] : changes.functions) {
    EstimateVariance(comparison, change.total);
    change.total.sample_weights = comparison.sample_weights;
    std::array<double, 2>& own = change.own.sample_weights;
    if (own == std::array<double, 2>{}) {
      own = comparison.sample_weights;
    } else if (const size_t side = own[0] == 0 ? 0 : 1; own[side] == 0) {
      own[side] = own[1 - side] * static_cast<double>(scales[side] / scales[1 - side]);
    }
  }
  comparison.roles = Listed(changes.roles, true);
  comparison.functions = Listed(changes.functions, false);
  return comparison;
}

std::vector<std::string> Regressions(const Comparison& comparison, double share) {
  const int64_t base = comparison.totals[0];
  std::vector<std::string> lines;
  const auto check = [&](const std::string& name, const Measure& measure) {
    if (measure.IsNoise() ||
        static_cast<double>(measure.delta()) <= share * static_cast<double>(base)) {
      return;
    }
    lines.push_back(absl::StrCat(
        name, " grew by ", Amount(comparison, measure.delta()),
        comparison.per_second ? " a second" : "",
        base == 0 ? "" : ", " + FormatShare(measure.delta(), base) + " of the total before"));
  };
  check("the total", comparison.totals);
  if (!lines.empty() && !comparison.per_second && !HasAShareGrown(comparison)) {
    lines.back() += "; no function's share grew, so add --normalize if the machine's speed varies";
  }
  for (const Change& change : comparison.functions) check(change.name, change.own);
  return lines;
}

std::string DiffLine(const Comparison& comparison) {
  const Measure& totals = comparison.totals;
  const auto [before, after] =
      comparison.per_second ? std::pair("the rest", "the span") : std::pair("before", "after");
  const char* const prefix = comparison.per_second ? "per second: " : "";
  if (comparison.scale != 1) {
    return absl::StrFormat("%s%s is scaled by %.3g to the same total as %s, %s", prefix, before,
                           comparison.scale, after, Amount(comparison, totals[1]));
  }
  return absl::StrCat(prefix, before, " ", Amount(comparison, totals[0]), ", ", after, " ",
                      Amount(comparison, totals[1]), ": ", Signed(comparison, totals),
                      totals[0] == 0 ? "" : " (" + Relative(totals) + ")");
}

std::string TextDiff(const Comparison& comparison, const ReportOptions& options) {
  const auto cells = [&](const Measure& measure) -> std::vector<std::string> {
    return {Amount(comparison, measure[0]), Amount(comparison, measure[1]),
            Signed(comparison, measure), Relative(measure)};
  };
  const auto shown = [&](std::vector<Change> changes, size_t by_default) {
    const size_t rows = options.rows.value_or(by_default);
    if (rows != 0 && changes.size() > rows) changes.resize(rows);
    return changes;
  };
  const std::string before = comparison.per_second ? "rest" : "before";
  const std::string after = comparison.per_second ? "span" : "after";
  const auto functions = [&](bool with_callers) {
    Table table(5, {"self " + before, after, "change", "", "total change", "function"});
    if (options.by_total) {
      table.DropIfNarrow({0, 1});
    } else {
      table.DropIfNarrow({4, 0, 1});
    }
    for (const Change& change : shown(LargestFirst(comparison.functions, options.by_total),
                                      std::clamp<size_t>(options.height / 2, 5, 20))) {
      if (change.own.delta() == 0 && (!with_callers || change.total.delta() == 0)) continue;
      std::vector<std::string> row = cells(change.own);
      row.insert(row.end(), {Signed(comparison, change.total), change.name});
      table.Add(row, InkFor(options.by_total ? change.total : change.own));
    }
    return table.Render(options.style);
  };
  std::string function_rows = functions(true);
  // On a screen too narrow for that column, a mere caller would be a row of zeros.
  if (!absl::StrContains(function_rows, "total change")) function_rows = functions(false);
  Table roles(4, {before, after, "change", "", "role"});
  roles.DropIfNarrow({0, 1});
  for (const Change& change :
       shown(comparison.roles, std::clamp<size_t>(options.height / 6, 2, 10))) {
    std::vector<std::string> row = cells(change.total);
    row.push_back(change.name);
    roles.Add(row, InkFor(change.total));
  }
  std::string out = Paragraph(DiffLine(comparison), options.style, Ink::kBold);
  for (const std::string& line : comparison.spans) out += Paragraph(line, options.style);
  return absl::StrCat(out, function_rows, roles.Render(options.style));
}

std::string JsonDiff(const Comparison& comparison) {
  Json json;
  const auto sides = [&](const char* key, const Measure& measure) {
    json.Field(key, [&] {
      json.Object([&] {
        json.Field("before", measure[0]);
        json.Field("after", measure[1]);
      });
    });
  };
  json.Object([&] {
    json.Field("unit", comparison.profile.sample_types[0].unit);
    json.Field("scale", comparison.scale);
    json.Field("per_second", comparison.per_second);
    json.Field("spans", [&] { json.Values(comparison.spans); });
    json.Field("notes", [&] { json.Values(comparison.notes); });
    sides("total", comparison.totals);
    json.Field("is_noise", comparison.totals.IsNoise());
    json.Objects("roles", comparison.roles, [&](const Change& change) {
      json.Field("role", change.name);
      sides("value", change.total);
      json.Field("is_noise", change.total.IsNoise());
    });
    json.Objects("functions", comparison.functions, [&](const Change& change) {
      json.Field("name", change.name);
      sides("self", change.self);
      sides("self_with_libraries", change.own);
      sides("total", change.total);
      json.Field("is_noise", change.own.IsNoise());
    });
  });
  return json.Text();
}

}  // namespace profrt::tools
