// Pyroscope makes a series of each set of string labels, and allows a tenant 5,000 of them.
#ifndef PROFRT_TOOLS_FLEET_SERIES_H_
#define PROFRT_TOOLS_FLEET_SERIES_H_

#include <chrono>
#include <map>
#include <string>

#include "absl/status/statusor.h"
#include "tools/fleet/options.h"
#include "tools/profile/profile.h"

namespace profrt::tools {

// The `name` of the ingest API: service{key=value,...}.
absl::StatusOr<std::string> SeriesName(const std::string& path, const PushOptions& options);

// Rewrites the labels of samples so that the store accepts them, and so that they stay few.
class SeriesLabels {
 public:
  static constexpr size_t kMaxValues = 100;  // Of one key, within kForgetAfter.
  static constexpr std::chrono::hours kForgetAfter{1};

  // Ids go, and a title becomes its role. A value past the limit becomes [other].
  void Apply(Profile& profile);

 private:
  using Clock = std::chrono::steady_clock;

  bool Admit(const std::string& key, const std::string& value, Clock::time_point now);

  std::map<std::string, std::map<std::string, Clock::time_point>> last_used_;  // By key and value.
};

}  // namespace profrt::tools

#endif  // PROFRT_TOOLS_FLEET_SERIES_H_
