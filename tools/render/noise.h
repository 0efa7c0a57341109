// How far a sum of samples may be from the truth by chance alone.
#ifndef PROFRT_TOOLS_RENDER_NOISE_H_
#define PROFRT_TOOLS_RENDER_NOISE_H_

#include <array>
#include <cstdint>

#include "tools/profile/coverage.h"
#include "tools/profile/profile.h"

namespace profrt::tools {

// Chance exceeds this many standard deviations upwards once in 4,000 tries. That is rare enough for
// the twenty largest functions of a profile to be tested together.
inline constexpr double kNoiseDeviations = 3.5;

// A thread's timer counts its time almost exactly, so a profile's total is good to about one sample
// for each thread, and a few for the run. Chance decides only how that total is split, as in
// drawing lots, and which samples a thinned span has kept.
class Noise {
 public:
  // Of a sum of samples. Each is the sum of a sample's value times what one draw stands for.
  struct Spread {
    Spread& operator+=(const Spread& more);

    double value = 0;
    double by_sampling = 0;
    double by_thinning = 0;
  };

  // `profile` outlives this. `coverage` is from before any selectors.
  Noise(const Profile& profile, const Coverage& coverage);

  // Has only a value if the profile says neither how many samples it took nor at what period.
  Spread Of(const Sample& sample) const;
  double Variance(const Spread& sum) const;

 private:
  double Weight(const Sample& sample) const;

  const Profile& profile_;
  uint32_t count_type_ = kNone;
  double whole_;
  double threads_;
  bool is_estimate_;
  bool is_of_faults_;
};

// The variance of a difference is taken from the samples that each side has. What matters is the
// variance if nothing had changed, and with few samples on one side that is another: a dozen where
// the other side predicts none are no chance, and none where it predicts one are. Returns the ratio
// of the two, for `sums` of samples that each stand for `weights`.
double VarianceRatioIfUnchanged(std::array<double, 2> sums, std::array<double, 2> weights);

// What one sample stands for on average, before thinning. 0 if unknown.
double SampleWeight(const Profile& profile);

}  // namespace profrt::tools

#endif  // PROFRT_TOOLS_RENDER_NOISE_H_
