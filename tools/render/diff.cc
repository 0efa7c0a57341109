#include "tools/render/diff.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "tools/base/status.h"
#include "tools/profile/merge.h"
#include "tools/render/comparable.h"
#include "tools/render/json.h"
#include "tools/render/summary.h"
#include "tools/render/table.h"

namespace profrt::tools {
namespace {

using Sides = std::array<int64_t, 2>;

int64_t Delta(const Sides& sides) { return sides[1] - sides[0]; }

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

std::vector<Change> LargestFirst(std::vector<Change> changes, bool by_total) {
  const auto size = [&](const Change& change) {
    const int64_t self = std::abs(Delta(change.self));
    const int64_t total = std::abs(Delta(change.total));
    return by_total ? std::pair(total, self) : std::pair(self, total);
  };
  std::ranges::stable_sort(changes,
                           [&](const Change& a, const Change& b) { return size(a) > size(b); });
  return changes;
}

std::vector<Change> Listed(std::map<std::string, Change>& by_name) {
  std::vector<Change> changes;
  for (auto& [name, change] : by_name) changes.push_back({name, change.self, change.total});
  return LargestFirst(std::move(changes), false);
}

std::string Signed(int64_t value, const std::string& unit) {
  return (value > 0 ? "+" : "") + FormatValue(value, unit);
}

std::string Relative(const Sides& sides) {
  if (sides[0] == 0) return sides[1] == 0 ? "" : "new";
  if (sides[1] == 0) return "gone";
  return absl::StrFormat("%+.1f%%",
                         100 * static_cast<double>(Delta(sides)) / static_cast<double>(sides[0]));
}

Ink InkFor(int64_t delta) { return delta > 0 ? Ink::kRed : delta < 0 ? Ink::kBlue : Ink::kPlain; }

}  // namespace

absl::StatusOr<Comparison> Compare(Profile before, Profile after, bool normalize) {
  const ValueType& old_type = before.sample_types[before.shown_type];
  const ValueType& new_type = after.sample_types[after.shown_type];
  if (old_type != new_type) {
    return absl::FailedPreconditionError(absl::StrCat("cannot compare ", old_type.type, "/",
                                                      old_type.unit, " with ", new_type.type, "/",
                                                      new_type.unit));
  }
  long double scale = 1;
  if (normalize) {
    if (before.Total() <= 0 || after.Total() <= 0) {
      return absl::FailedPreconditionError(
          "cannot scale to equal totals: one profile has no samples");
    }
    scale = static_cast<long double>(after.Total()) / static_cast<long double>(before.Total());
  }
  Comparison comparison;
  comparison.notes = MakeComparable(before, after);
  MoveToSide(before, 0, scale);
  MoveToSide(after, 1, 1);
  Merger merger;
  PROFRT_RETURN_IF_ERROR(merger.Add(before));
  PROFRT_RETURN_IF_ERROR(merger.Add(after));

  comparison.profile = merger.Take();
  comparison.scale = static_cast<double>(scale);
  NamedStacks stacks(comparison.profile);
  std::map<std::string, Change> roles;
  std::map<std::string, Change> functions;
  for (const size_t side : {0, 1}) {
    comparison.profile.shown_type = side;
    comparison.totals[side] = comparison.profile.Total();
    for (const Group& role : SumGroups(stacks).roles) roles[role.role].total[side] = role.value;
    for (const FunctionSum& sum : SumFunctions(stacks)) {
      Change& change = functions[stacks.Name(sum.name)];
      change.self[side] += sum.self;
      change.total[side] += sum.total;
    }
  }
  comparison.roles = Listed(roles);
  comparison.functions = Listed(functions);
  return comparison;
}

std::string DiffLine(const Comparison& comparison) {
  const std::string& unit = comparison.profile.sample_types[0].unit;
  const Sides& totals = comparison.totals;
  if (comparison.scale != 1) {
    return absl::StrFormat("before is scaled by %.3g to the same total as after, %s",
                           comparison.scale, FormatValue(totals[1], unit));
  }
  return absl::StrCat("before ", FormatValue(totals[0], unit), ", after ",
                      FormatValue(totals[1], unit), ": ", Signed(Delta(totals), unit),
                      totals[0] == 0 ? "" : " (" + Relative(totals) + ")");
}

std::string TextDiff(const Comparison& comparison, const ReportOptions& options) {
  const std::string& unit = comparison.profile.sample_types[0].unit;
  const auto cells = [&](const Sides& sides) -> std::vector<std::string> {
    return {FormatValue(sides[0], unit), FormatValue(sides[1], unit), Signed(Delta(sides), unit),
            Relative(sides)};
  };
  const auto shown = [&](std::vector<Change> changes) {
    if (options.rows != 0 && changes.size() > options.rows) changes.resize(options.rows);
    return changes;
  };
  Table roles(4, {"before", "after", "change", "", "role"});
  for (const Change& change : shown(comparison.roles)) {
    std::vector<std::string> row = cells(change.total);
    row.push_back(change.name);
    roles.Add(row, InkFor(Delta(change.total)));
  }
  Table functions(5, {"self before", "after", "change", "", "total change", "function"});
  for (const Change& change : shown(LargestFirst(comparison.functions, options.by_total))) {
    if (Delta(change.self) == 0 && Delta(change.total) == 0) break;
    std::vector<std::string> row = cells(change.self);
    row.insert(row.end(), {Signed(Delta(change.total), unit), change.name});
    functions.Add(row, InkFor(Delta(options.by_total ? change.total : change.self)));
  }
  return absl::StrCat(Paint(DiffLine(comparison), Ink::kBold, options.color), "\n",
                      roles.Render(options.color), functions.Render(options.color));
}

std::string JsonDiff(const Comparison& comparison) {
  Json json;
  const auto sides = [&](const char* key, const Sides& values) {
    json.Field(key, [&] {
      json.Object([&] {
        json.Field("before", values[0]);
        json.Field("after", values[1]);
      });
    });
  };
  json.Object([&] {
    json.Field("unit", comparison.profile.sample_types[0].unit);
    json.Field("scale", comparison.scale);
    sides("total", comparison.totals);
    json.Objects("roles", comparison.roles, [&](const Change& change) {
      json.Field("role", change.name);
      sides("value", change.total);
    });
    json.Objects("functions", comparison.functions, [&](const Change& change) {
      json.Field("name", change.name);
      sides("self", change.self);
      sides("total", change.total);
    });
  });
  return json.Text();
}

}  // namespace profrt::tools
