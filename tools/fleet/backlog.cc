#include "tools/fleet/backlog.h"

#include <algorithm>

#include "absl/container/flat_hash_set.h"
#include "tools/profile/encode.h"
#include "tools/profile/gzip.h"

namespace profrt::tools {
namespace {

// The store tells the profiles of a series apart by their times, in milliseconds.
constexpr int64_t kTimeStepNs = 1'000'000;

void Coarsen(size_t max_samples, Merger& sum) {
  if (sum.sum().samples.size() <= max_samples) return;
  Profile profile = sum.Take();
  const size_t kept = max_samples / 2;
  const auto overflow = static_cast<uint32_t>(profile.locations.size());
  profile.locations.push_back({kNone, 0, {{static_cast<uint32_t>(profile.functions.size()), 0}}});
  profile.functions.push_back(
      {profile.strings.Intern(format::kFixedStrings[format::kOverflowText])});
  const auto no_labels = static_cast<uint32_t>(profile.label_sets.size());
  profile.label_sets.emplace_back();
  std::ranges::sort(profile.samples, std::greater(),
                    [&](const Sample& sample) { return profile.Value(sample); });
  // Half as many different leaves keep their names, and the rest are counted together.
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
  sum.Add(profile).IgnoreError();
}

}  // namespace

Upload Upload::Of(const Profile& profile, std::string body) {
  return {std::move(body), profile.time_ns, profile.duration_ns, profile.period};
}

void Backlog::Add(const Profile& window) {
  if (window.samples.empty()) return;
  Merger& sum = sums_[window.sample_types.back().type];
  sum.Add(window).IgnoreError();  // The types are the same, and 2^61 ns are 73 years.
  Coarsen(kMaxSamples, sum);
}

void Backlog::Shrink() {
  for (auto& [type, sum] : sums_) Coarsen(kSamplesInOutage, sum);
}

bool Backlog::is_large() const {
  return std::ranges::any_of(sums_, [](const auto& entry) {
    return entry.second.sum().samples.size() > Limits().samples;
  });
}

Upload Backlog::TakeUpload(const Limits& limits, int64_t now_ns) {
  Profile all = sums_.extract(sums_.begin()).mapped().Take();
  const int64_t end_ns = all.time_ns + all.duration_ns;
  const auto start_at = [&](int64_t time_ns) {
    all.time_ns = time_ns;
    all.duration_ns = std::max(end_ns - time_ns, kTimeStepNs);
  };
  start_at(std::max(all.time_ns, now_ns - limits.age.count()));
  all.header.reset();

  const std::vector<Sample> samples = std::move(all.samples);
  auto count = static_cast<ptrdiff_t>(std::min(samples.size(), limits.samples));
  std::string bytes;
  for (;; count /= 2) {
    all.samples.assign(samples.begin(), samples.begin() + count);
    bytes = EncodePprof(Compact(all));
    if (bytes.size() <= limits.bytes || count == 1) break;
  }
  Upload upload = Upload::Of(all, Gzip(bytes));
  all.samples.assign(samples.begin() + count, samples.end());
  start_at(all.time_ns + kTimeStepNs);
  Add(all);
  return upload;
}

std::vector<std::string> Backlog::Encode() const {
  std::vector<std::string> encoded;
  encoded.reserve(sums_.size());
  for (const auto& [type, sum] : sums_) encoded.push_back(EncodePprof(sum.sum()));
  return encoded;
}

}  // namespace profrt::tools
