// Comparing two profiles.
#ifndef PROFRT_TOOLS_RENDER_DIFF_H_
#define PROFRT_TOOLS_RENDER_DIFF_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "tools/profile/profile.h"
#include "tools/render/named_stacks.h"
#include "tools/render/report.h"

namespace profrt::tools {

// A sum of samples, before and after.
struct Measure {
  int64_t operator[](size_t side) const { return values[side]; }
  int64_t delta() const { return values[1] - values[0]; }
  // Whether sampling alone could have made the difference.
  bool IsNoise() const;

  std::array<int64_t, 2> values = {};
  double variance = 0;                        // Of the difference. 0 if unknown.
  std::array<double, 2> sample_weights = {};  // As in Comparison.
};

// One function's or one role's values, before and after.
struct Change {
  std::string name;
  Measure self;
  Measure own;  // See FunctionSum.
  Measure total;
  NamedStacks::Origin origin = NamedStacks::Origin::kNative;
};

struct Comparison {
  Profile profile;   // Has two sample types: before and after.
  std::string type;  // That of both sides, such as "cpu".
  Span after;        // Of its timeline, if it has one. The rest of that is the side before.
  Measure totals;
  double scale = 1;  // What the values before were multiplied by, to bring them to equal totals.
  bool per_second = false;  // The sides are the rest of a run and a span, as rates.
  // What one sample stands for, on average. 0 if unknown.
  std::array<double, 2> sample_weights = {};
  std::vector<Change> roles;
  std::vector<Change> functions;
  std::vector<std::string> spans;  // Lines that say what time each side shows.
  std::vector<std::string> notes;  // On code that could not be compared function by function.
};

struct Side {
  Profile profile;    // Symbolized.
  Coverage coverage;  // From before any selectors.
};
struct Scaling {
  bool per_second = false;       // Of the time for which each side was sampled.
  bool to_equal_totals = false;  // By scaling `before`.
  // For a chart: keeps the timed samples, which are not scaled. One run then follows the other.
  bool keeps_times = false;
};
absl::StatusOr<Comparison> Compare(Side before, Side after, Scaling scaling);

// One line for the total and for each function that grew, beyond noise, by more than `share` of the
// total before.
std::vector<std::string> Regressions(const Comparison& comparison, double share);

// "before 1.20 s, after 1.50 s: +300 ms (+25.0%)"
std::string DiffLine(const Comparison& comparison);
std::string TextDiff(const Comparison& comparison, const ReportOptions& options);
std::string JsonDiff(const Comparison& comparison);

}  // namespace profrt::tools

#endif  // PROFRT_TOOLS_RENDER_DIFF_H_
