// Pyroscope makes a series of each set of string labels, and allows a tenant 5,000 of them.
#ifndef PROFRT_TOOLS_FLEET_SERIES_H_
#define PROFRT_TOOLS_FLEET_SERIES_H_

#include <chrono>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "tools/fleet/options.h"
#include "tools/profile/profile.h"

namespace profrt::tools {

// What a request says of all its samples.
struct Series {
  static absl::StatusOr<Series> Of(const std::string& path, const PushOptions& options);
  // The `name` of the ingest API: service{key=value,...}.
  std::string Name() const;

  std::string service;
  std::map<std::string, std::string> labels;
};

// Whether the store keeps this label with each sample, and makes no series of it.
bool IsSpanLabel(std::string_view key);

// One profile for each series that the store would make.
std::vector<Profile> SplitBySeries(Profile profile);

// Rewrites the labels of samples so that the store accepts them, and so that they stay few.
class SeriesLabels {
 public:
  static constexpr size_t kMaxValues = 100;  // Of one key, within kForgetAfter.
  static constexpr std::chrono::hours kForgetAfter{1};

  // The store lets the labels of `series` hide a sample's own, which are therefore renamed.
  explicit SeriesLabels(const Series& series = {});

  // Ids go, and a title becomes its role. A value past the limit becomes [other].
  void Apply(Profile& profile);

 private:
  using Clock = std::chrono::steady_clock;

  bool Admit(const std::string& key, const std::string& value, Clock::time_point now);

  std::string KeyFor(const std::string& key, const std::string& value) const;

  std::map<std::string, std::string> fixed_;
  std::map<std::string, std::map<std::string, Clock::time_point>> last_used_;  // By key and value.
};

}  // namespace profrt::tools

#endif  // PROFRT_TOOLS_FLEET_SERIES_H_
