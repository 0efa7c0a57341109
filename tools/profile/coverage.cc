#include "tools/profile/coverage.h"

#include <algorithm>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"

namespace profrt::tools {
namespace {

std::string TextOf(const Profile& profile, uint32_t label_set, std::string_view key) {
  const Label* label = profile.FindLabel(label_set, key);
  return label != nullptr ? profile.LabelText(*label) : "";
}

// `values` is by label set.
void MeasureCaveats(const Profile& profile, const std::vector<int64_t>& values,
                    Coverage& coverage) {
  absl::flat_hash_map<std::string, int64_t> biased;
  for (uint32_t set = 0; set < values.size(); ++set) {
    if (values[set] == 0) continue;
    const auto* const kind = std::ranges::find(kImputedKinds, TextOf(profile, set, "imputed"));
    if (kind != kImputedKinds.end()) coverage.imputed[kind - kImputedKinds.begin()] += values[set];
    if (TextOf(profile, set, "bias") != "tick") continue;
    coverage.tick_biased += values[set];
    if (std::string name = TextOf(profile, set, "thread"); !name.empty()) {
      biased[std::move(name)] += values[set];
    }
  }
  for (const auto& [name, value] : biased) coverage.tick_biased_threads.push_back(name);
  std::ranges::sort(coverage.tick_biased_threads, {}, [&](const std::string& name) {
    return std::pair(-biased.at(name), std::string_view(name));
  });
}

FaultCoverage MeasureFaults(const Profile& profile) {
  const std::vector<State> states = StatesOf(profile);
  FaultCoverage faults;
  for (const Sample& sample : profile.samples) {
    const int64_t bytes = profile.Values(sample).back();
    faults.count += profile.Values(sample).front();
    faults.bytes.Add(states[sample.label_set], bytes);
    if (AreFaultsEstimated(profile, sample.label_set)) faults.estimated_bytes += bytes;
  }
  return faults;
}

// The header counts an exec anew, so it serves only where samples lack their ids.
uint64_t CountIds(const Profile& profile, const std::vector<bool>& used, std::string_view key,
                  uint64_t in_header) {
  absl::flat_hash_set<int64_t> ids;
  bool missing = false;
  for (uint32_t set = 0; set < used.size(); ++set) {
    if (!used[set]) continue;
    const Label* id = profile.FindLabel(set, key);
    if (id != nullptr) ids.insert(id->number);
    // Time that is no one thread's never had them.
    missing |= id == nullptr && profile.FindLabel(set, "imputed") == nullptr;
  }
  return std::max<uint64_t>(ids.size(), missing ? in_header : 0);
}

}  // namespace

Coverage MeasureCoverage(const Profile& profile) {
  Coverage coverage;
  coverage.type = profile.sample_types[profile.shown_type];
  coverage.duration_ns = profile.duration_ns;
  coverage.header = profile.header;
  if (coverage.header) {
    coverage.is_paused = coverage.header->paused_since_ns != 0;
    coverage.paused_ns = coverage.header->paused_ns;
    coverage.paused_cpu_ns = std::min(coverage.header->paused_cpu_ns, coverage.header->real_cpu_ns);
    coverage.header->real_cpu_ns -= coverage.paused_cpu_ns;
    coverage.known_cpu_ns = coverage.header->real_cpu_ns;
    coverage.lacks_final_reading = coverage.header->lacks_final_reading != 0;
    if (coverage.header->unaccounted_processes != 0) coverage.header->real_cpu_ns = 0;
  }
  std::vector<uint8_t> markers(profile.locations.size());
  for (size_t i = 0; i < markers.size(); ++i) {
    const std::vector<Line>& lines = profile.locations[i].lines;
    if (lines.empty()) continue;
    const std::string& name = profile.strings[profile.functions[lines.front().function].name];
    if (const std::optional<format::Marker> marker = MarkerNamed(name)) markers[i] = *marker;
  }
  std::vector<bool> used(profile.label_sets.size());
  std::vector<int64_t> by_label_set(profile.label_sets.size());
  for (const Sample& sample : profile.samples) {
    uint8_t marker = 0;
    for (const uint32_t location : profile.Stack(sample))
      marker = std::max(marker, markers[location]);
    (marker == 0 ? coverage.whole : coverage.marked[marker]) += profile.Value(sample);
    coverage.total += profile.Value(sample);
    used[sample.label_set] = true;
    by_label_set[sample.label_set] += profile.Value(sample);
  }
  if (IsOfFaults(profile)) {
    coverage.faults = MeasureFaults(profile);
  } else {
    MeasureCaveats(profile, by_label_set, coverage);
  }
  coverage.processes =
      CountIds(profile, used, "pid", profile.header ? profile.header->processes : 0);
  coverage.threads = CountIds(profile, used, "tid", profile.header ? profile.header->threads : 0);
  return coverage;
}

}  // namespace profrt::tools
