// Comparing two profiles.
#ifndef PROFRT_TOOLS_RENDER_DIFF_H_
#define PROFRT_TOOLS_RENDER_DIFF_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "tools/profile/profile.h"
#include "tools/render/report.h"

namespace profrt::tools {

// One function's or one role's values, before and after.
struct Change {
  std::string name;
  std::array<int64_t, 2> self = {};
  std::array<int64_t, 2> total = {};
};

struct Comparison {
  Profile profile;  // Has two sample types: before and after.
  std::array<int64_t, 2> totals = {};
  double scale = 1;  // What the values before were multiplied by.
  std::vector<Change> roles;
  std::vector<Change> functions;
  std::vector<std::string> notes;  // On code that could not be compared function by function.
};

// Both are symbolized. With `normalize`, `before` is scaled to the total of `after`.
absl::StatusOr<Comparison> Compare(Profile before, Profile after, bool normalize);

// "before 1.20 s, after 1.50 s: +300 ms (+25.0%)"
std::string DiffLine(const Comparison& comparison);
std::string TextDiff(const Comparison& comparison, const ReportOptions& options);
std::string JsonDiff(const Comparison& comparison);

}  // namespace profrt::tools

#endif  // PROFRT_TOOLS_RENDER_DIFF_H_
