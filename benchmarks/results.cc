#include "benchmarks/results.h"

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "benchmarks/median.h"

namespace profrt::benchmarks {
namespace {

struct Spread {
  double least, median, most;
};

Spread SpreadOf(const Series& series) {
  std::vector<double> known;
  for (const double value : series) {
    if (!std::isnan(value)) known.push_back(value);
  }
  return {Quantile(known, 0), Median(known), Quantile(known, 1)};
}

std::string Number(double value) {
  return std::abs(value) >= 100 ? absl::StrFormat("%.0f", value) : absl::StrFormat("%.3g", value);
}

std::string Cells(const Spread& spread) {
  if (std::isnan(spread.median)) return "not measured | ";
  return absl::StrCat(Number(spread.median), " | ", Number(spread.least), " to ",
                      Number(spread.most));
}

std::string Verdict(const Spread& spread, double at_most) {
  if (std::isnan(at_most) || std::isnan(spread.median)) return "";
  const bool noisy = spread.least <= at_most && spread.most > at_most;
  return absl::StrCat(spread.median <= at_most ? "met" : "MISSED", noisy ? ", noisy" : "");
}

}  // namespace

void Results::Record(const Arm& arm, int round, const Metrics& metrics) {
  for (const auto& [metric, value] : metrics) {
    const auto [entry, is_new] = by_metric_and_arm_[metric].try_emplace(
        arm.name, Measured{arm.is_peer, Series(NAN, rounds_)});
    entry->second.series[round] = value;
  }
}

Series Results::Of(const std::string& arm, const std::string& metric) const {
  const auto arms = by_metric_and_arm_.find(metric);
  if (arms == by_metric_and_arm_.end() || !arms->second.contains(arm)) return Series(NAN, rounds_);
  return arms->second.at(arm).series;
}

Series Results::OfBestPeer(const std::string& metric) const {
  Series best(NAN, rounds_);
  const auto arms = by_metric_and_arm_.find(metric);
  if (arms == by_metric_and_arm_.end()) return best;
  double lowest = INFINITY;
  for (const auto& [name, measured] : arms->second) {
    const double median = SpreadOf(measured.series).median;
    if (measured.is_peer && median < lowest) {
      lowest = median;
      best = measured.series;
    }
  }
  return best;
}

std::string Results::Table() const {
  std::string table = "| Measured | With | Median | Range |\n| --- | --- | --- | --- |\n";
  for (const auto& [metric, arms] : by_metric_and_arm_) {
    for (const auto& [name, measured] : arms) {
      absl::StrAppend(&table, "| ", metric, " | ", name, " | ", Cells(SpreadOf(measured.series)),
                      " |\n");
    }
  }
  return table;
}

Series Ratio(const Series& value, const Series& baseline) {
  return value / baseline.apply([](double each) -> double { return each > 0 ? each : NAN; });
}

std::string ComparisonTable(const std::vector<Comparison>& comparisons) {
  std::string table =
      "| Comparison | Median | Range | At most | Verdict |\n| --- | --- | --- | --- | --- |\n";
  for (const auto& [title, values, at_most] : comparisons) {
    const Spread spread = SpreadOf(values);
    absl::StrAppend(&table, "| ", title, " | ", Cells(spread), " | ",
                    std::isnan(at_most) ? "" : Number(at_most), " | ", Verdict(spread, at_most),
                    " |\n");
  }
  return table;
}

}  // namespace profrt::benchmarks
