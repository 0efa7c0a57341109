#include "tools/profile/coverage.h"

#include <algorithm>

#include "absl/container/flat_hash_set.h"

namespace profrt::tools {
namespace {

// The header counts an exec anew, so it serves only where samples lack their ids.
uint64_t CountIds(const Profile& profile, const std::vector<bool>& used, std::string_view key,
                  uint64_t in_header) {
  absl::flat_hash_set<int64_t> ids;
  bool missing = false;
  for (uint32_t set = 0; set < used.size(); ++set) {
    if (!used[set]) continue;
    const Label* id = profile.FindLabel(set, key);
    if (id != nullptr) ids.insert(id->number);
    missing |= id == nullptr;
  }
  return std::max<uint64_t>(ids.size(), missing ? in_header : 0);
}

}  // namespace

Coverage MeasureCoverage(const Profile& profile) {
  Coverage coverage;
  coverage.type = profile.sample_types[profile.shown_type];
  coverage.duration_ns = profile.duration_ns;
  coverage.header = profile.header;
  std::vector<uint8_t> markers(profile.locations.size());
  for (size_t i = 0; i < markers.size(); ++i) {
    const std::vector<Line>& lines = profile.locations[i].lines;
    if (lines.empty()) continue;
    const std::string& name = profile.strings[profile.functions[lines.front().function].name];
    if (const std::optional<format::Marker> marker = MarkerNamed(name)) markers[i] = *marker;
  }
  std::vector<bool> used(profile.label_sets.size());
  for (const Sample& sample : profile.samples) {
    uint8_t marker = 0;
    for (const uint32_t location : profile.Stack(sample))
      marker = std::max(marker, markers[location]);
    (marker == 0 ? coverage.whole : coverage.marked[marker]) += profile.Value(sample);
    coverage.total += profile.Value(sample);
    used[sample.label_set] = true;
  }
  coverage.processes =
      CountIds(profile, used, "pid", profile.header ? profile.header->processes : 0);
  coverage.threads = CountIds(profile, used, "tid", profile.header ? profile.header->threads : 0);
  return coverage;
}

}  // namespace profrt::tools
