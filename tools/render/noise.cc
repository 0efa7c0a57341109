#include "tools/render/noise.h"

#include <algorithm>
#include <cmath>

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
      threads_(static_cast<double>(std::max<uint64_t>(coverage.threads, 1))) {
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
  return value * static_cast<double>(std::min(profile_.period, amount)) /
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
  // A whole run's values are counted, however thin its timeline is. Only a span's are sums of it.
  const bool is_estimate = !profile_.timeline.notes.empty() && estimate > 0;
  return {value, spread, is_estimate ? spread * left_out / estimate : 0};
}

double Noise::Variance(const Spread& sum) const {
  if (sum.value == 0) return 0;
  const double share = sum.value / std::max(whole_, sum.value);
  const double weight = sum.by_sampling / sum.value;
  // At each end of its time, a thread is off by up to half a sample. It cannot do worse than lots.
  const double of_total = std::min(threads_ * weight * weight / 2 * share, sum.by_sampling);
  return sum.by_sampling * (1 - share) + of_total * share + sum.by_thinning;
}

double SampleWeight(const Profile& profile) {
  const Noise noise(profile, {});
  Noise::Spread sum;
  for (const Sample& sample : profile.samples) sum += noise.Of(sample);
  return sum.value == 0 ? 0 : sum.by_sampling / sum.value;
}

}  // namespace profrt::tools
