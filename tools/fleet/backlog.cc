#include "tools/fleet/backlog.h"

#include <algorithm>

#include "tools/fleet/coarsen.h"
#include "tools/profile/encode.h"
#include "tools/profile/gzip.h"

namespace profrt::tools {
namespace {

// The store tells the profiles of a series apart by their times, in milliseconds.
constexpr int64_t kTimeStepNs = 1'000'000;

void Bound(size_t max_samples, Merger& sum) {
  if (sum.sum().samples.size() <= max_samples) return;
  sum.Add(Coarsen(sum.Take(), max_samples / 2)).IgnoreError();
}

}  // namespace

Upload Upload::Of(const Profile& profile, std::string body) {
  return {std::move(body), profile.time_ns, profile.duration_ns,
          profile.period_type.unit == "nanoseconds" ? profile.period : 0};
}

void Backlog::Add(const Profile& window) {
  if (window.samples.empty()) return;
  Merger& sum = sums_[window.sample_types.back().type];
  sum.Add(window).IgnoreError();  // The types are the same, and 2^61 ns are 73 years.
  Bound(kMaxSamples, sum);
}

void Backlog::Shrink() {
  for (auto& [type, sum] : sums_) Bound(kSamplesInOutage, sum);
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
