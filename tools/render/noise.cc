#include "tools/render/noise.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "tools/profile/caveats.h"
#include "tools/profile/states.h"

namespace profrt::tools {

Noise::Spread& Noise::Spread::operator+=(const Spread& more) {
  value += more.value;
  by_sampling += more.by_sampling;
  by_thinning += more.by_thinning;
  return *this;
}

Noise::Noise(const Profile& profile, const Coverage& coverage)
    : profile_(profile),
      whole_(static_cast<double>(coverage.total)),
      threads_(static_cast<double>(std::max<uint64_t>(coverage.threads, 1))),
      is_estimate_(IsEstimate(profile.timeline)),
      is_of_faults_(IsOfFaults(profile)) {
  for (size_t type = 0; type < profile.sample_types.size(); ++type) {
    if (profile.sample_types[type] == ValueType{"samples", "count"}) count_type_ = type;
  }
}

// What one draw stands for, in the shown type.
double Noise::Weight(const Sample& sample) const {
  const auto value = static_cast<double>(std::abs(profile_.Value(sample)));
  if (count_type_ != kNone) {
    return value / static_cast<double>(std::max<int64_t>(profile_.Values(sample)[count_type_], 1));
  }
  const auto period_type = std::ranges::find(profile_.sample_types, profile_.period_type);
  if (period_type == profile_.sample_types.end()) return 0;
  const int64_t amount = profile_.Values(sample)[period_type - profile_.sample_types.begin()];
  if (amount <= 0 || profile_.period <= 0) return 0;
  // About as many faults as take the time of a tick.
  constexpr int64_t kFaultsOfTick = 4000;
  const bool is_of_tick = is_of_faults_ && AreFaultsEstimated(profile_, sample.label_set);
  return value *
         static_cast<double>(std::min(is_of_tick ? kFaultsOfTick : profile_.period, amount)) /
         static_cast<double>(amount);
}

Noise::Spread Noise::Of(const Sample& sample) const {
  const auto value = static_cast<double>(std::abs(profile_.Value(sample)));
  const double spread = value * Weight(sample);
  double estimate = 0;
  double left_out = 0;
  profile_.ForEachTimed(sample, [&](const TimedSample& timed) {
    estimate += static_cast<double>(timed.estimate());
    left_out += static_cast<double>(timed.estimate()) * (timed.thinning - 1);
  });
  return {value, spread, is_estimate_ && estimate > 0 ? spread * left_out / estimate : 0};
}

double Noise::Variance(const Spread& sum) const {
  if (sum.value == 0) return 0;
  const double share = sum.value / std::max(whole_, sum.value);
  const double weight = sum.by_sampling / sum.value;
  // At each end of its time, a thread is off by up to half a sample, and like runs differ by a few
  // samples as they start and exit. It cannot do worse than lots.
  constexpr double kLeastOfRun = 3;
  const double of_total =
      std::min(std::max(threads_ / 2, kLeastOfRun) * weight * weight * share, sum.by_sampling);
  return sum.by_sampling * (1 - share) + of_total * share + sum.by_thinning;
}

double VarianceRatioIfUnchanged(std::array<double, 2> sums, std::array<double, 2> weights) {
  if (std::min(weights[0], weights[1]) <= 0 || std::min(sums[0], sums[1]) < 0) return 1;
  // A G-test of the two counts, each moved by half a sample towards what is expected of it.
  const double count = sums[0] / weights[0] + sums[1] / weights[1];
  const double expected = count * weights[0] / (weights[0] + weights[1]);
  const double excess = sums[1] / weights[1] - expected;
  const double seen = expected + excess - std::copysign(0.5, excess);
  if (std::abs(excess) <= 0.5) return std::numeric_limits<double>::infinity();
  const double deviance = 2 * (seen * std::log(seen / expected) +
                               (count - seen) * std::log((count - seen) / (count - expected)));
  if (deviance <= 0) return std::numeric_limits<double>::infinity();  // By rounding.
  return std::pow(sums[1] - sums[0], 2) / deviance / (sums[0] * weights[0] + sums[1] * weights[1]);
}

double SampleWeight(const Profile& profile) {
  const Noise noise(profile, {});
  Noise::Spread sum;
  for (const Sample& sample : profile.samples) sum += noise.Of(sample);
  return sum.value == 0 ? 0 : sum.by_sampling / sum.value;
}

}  // namespace profrt::tools
