#ifndef PROFRT_BENCHMARKS_MEDIAN_H_
#define PROFRT_BENCHMARKS_MEDIAN_H_

#include <algorithm>
#include <cmath>
#include <vector>

namespace profrt::benchmarks {

// Interpolates between the two nearest values. Gives NaN for no values.
inline double Quantile(std::vector<double> values, double fraction) {
  if (values.empty()) return NAN;
  std::sort(values.begin(), values.end());
  const double position = fraction * (values.size() - 1);
  const double below = std::floor(position);
  return std::lerp(values[below], values[std::ceil(position)], position - below);
}

inline double Median(const std::vector<double>& values) { return Quantile(values, 0.5); }

}  // namespace profrt::benchmarks

#endif  // PROFRT_BENCHMARKS_MEDIAN_H_
