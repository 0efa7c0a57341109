// A row of the benchmark: arms that are measured in turn, and the comparisons drawn from them.

#ifndef PROFRT_BENCHMARKS_RESULTS_H_
#define PROFRT_BENCHMARKS_RESULTS_H_

#include <cmath>
#include <functional>
#include <map>
#include <string>
#include <valarray>
#include <vector>

#include "absl/status/statusor.h"

namespace profrt::benchmarks {

// By name, which ends in the unit.
using Metrics = std::map<std::string, double>;

// A value for each round, NaN where there is none. Arithmetic pairs values of the same round, which
// cancels the machine's slow drift.
using Series = std::valarray<double>;

struct Arm {
  std::string name;
  bool is_peer;
  // Takes an empty directory.
  std::function<absl::StatusOr<Metrics>(const std::string& directory)> measure;
};

class Results {
 public:
  explicit Results(int rounds) : rounds_(rounds) {}

  void Record(const Arm& arm, int round, const Metrics& metrics);

  Series Of(const std::string& arm, const std::string& metric) const;
  // Of the peer whose median is lowest.
  Series OfBestPeer(const std::string& metric) const;

  // Markdown, with a line for each arm and metric.
  std::string Table() const;

 private:
  struct Measured {
    bool is_peer;
    Series series;
  };

  int rounds_;
  std::map<std::string, std::map<std::string, Measured>> by_metric_and_arm_;
};

struct Comparison {
  std::string title;
  Series values;
  double at_most = NAN;  // NaN if there is no target.
};

struct Row {
  std::string name;
  std::string description;
  std::vector<Arm> arms;
  std::function<std::vector<Comparison>(const Results&)> compare;
  std::vector<std::string> programs = {};  // The row is skipped unless these are installed.
  bool takes_turns = false;                // See turns.h.
};

// Has no value for a round whose `baseline` is not positive, as noise can make a difference.
Series Ratio(const Series& value, const Series& baseline);

// Markdown. A verdict is by the median, and is marked as noisy if the rounds fall on both sides.
std::string ComparisonTable(const std::vector<Comparison>& comparisons);

}  // namespace profrt::benchmarks

#endif  // PROFRT_BENCHMARKS_RESULTS_H_
