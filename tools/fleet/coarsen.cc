#include "tools/fleet/coarsen.h"

#include <algorithm>

#include "absl/container/flat_hash_set.h"
#include "tools/fleet/series.h"
#include "tools/profile/encode.h"
#include "tools/profile/merge.h"

namespace profrt::tools {
namespace {

// These return whether they changed anything.
bool DropAddressesAndLines(Profile& profile) {
  bool has_dropped = false;
  for (Location& location : profile.locations) {
    if (location.lines.empty()) continue;
    const Location before = location;
    if (location.mapping != kNone) location.address = profile.mappings[location.mapping].start;
    for (Line& line : location.lines) line.number = 0;
    has_dropped |= location != before;
  }
  return has_dropped;
}

bool DropSpans(Profile& profile) {
  size_t dropped = 0;
  for (LabelSet& labels : profile.label_sets) {
    dropped += std::erase_if(
        labels, [&](const Label& label) { return IsSpanLabel(profile.strings[label.key]); });
  }
  return dropped != 0;
}

}  // namespace

Profile Coarsen(Profile profile, size_t kept) {
  if (profile.samples.size() <= kept) return profile;
  const auto overflow = static_cast<uint32_t>(profile.locations.size());
  profile.locations.push_back({kNone, 0, {{static_cast<uint32_t>(profile.functions.size()), 0}}});
  profile.functions.push_back(
      {profile.strings.Intern(format::kFixedStrings[format::kOverflowText])});
  const auto no_labels = static_cast<uint32_t>(profile.label_sets.size());
  profile.label_sets.emplace_back();
  std::ranges::sort(profile.samples, std::greater(),
                    [&](const Sample& sample) { return profile.Value(sample); });
  absl::flat_hash_set<std::pair<uint32_t, uint32_t>> leaves;
  for (Sample& sample : std::span(profile.samples).subspan(kept)) {
    const uint32_t leaf = sample.depth == 0 ? overflow : profile.Stack(sample).front();
    const std::pair key(leaf, sample.label_set);
    const bool has_room = leaves.size() < kept / 2 || leaves.contains(key);
    const bool is_marker = profile.locations[leaf].mapping == kNone && sample.depth <= 1;
    if (has_room) leaves.insert(key);
    if (has_room && is_marker) continue;
    sample.first_frame = profile.frames.size();
    sample.depth = has_room ? 2 : 1;
    if (has_room) profile.frames.push_back(leaf);
    if (!has_room) sample.label_set = no_labels;
    profile.frames.push_back(overflow);
  }
  return Compact(profile);
}

Profile ShrinkToFit(Profile profile, size_t max_samples, size_t max_bytes) {
  // The share of it that the limits allow. Encoding is slow, so counting comes first.
  const auto room = [&] {
    const auto share = [](size_t limit, size_t size) {
      return static_cast<double>(limit) / static_cast<double>(size);
    };
    return profile.samples.size() > max_samples ? share(max_samples, profile.samples.size())
                                                : share(max_bytes, EncodePprof(profile).size());
  };
  profile = Compact(profile);
  double share = room();
  for (const auto drop : {DropAddressesAndLines, DropSpans}) {
    if (share >= 1 || !drop(profile)) continue;
    profile = Compact(profile);
    share = room();
  }
  // Each try aims at the limit, so one or two are enough. Coarsen() adds half as many again.
  for (size_t kept = profile.samples.size(); kept > 0 && share < 1; share = room()) {
    const auto aim =
        static_cast<size_t>(static_cast<double>(profile.samples.size()) * share * 0.65);
    kept = std::min(aim, kept * 4 / 5);
    profile = Coarsen(std::move(profile), kept);
  }
  return profile;
}

}  // namespace profrt::tools
