#include "tools/profile/run_progress.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "runtime/format/unsampled.h"
#include "tools/profile/decode.h"
#include "tools/profile/merge.h"
#include "tools/profile/status.h"

namespace profrt::tools {
namespace {

// The preamble lists the markers first, in order.
constexpr uint32_t kCollectedLocation = format::kCollected - format::kTruncated;

}  // namespace

struct RunProgress::Decoded {
  uint64_t number = 0;
  Profile profile;
  std::vector<uint32_t> offsets;
  Counts total = {};  // [collected] included, so of the whole run.
  Counts collected = {};
};

absl::StatusOr<RunProgress::Decoded> RunProgress::Decode(const Generation& generation) {
  Decoded decoded;
  decoded.number = generation.number;
  PROFRT_ASSIGN_OR_RETURN(profile, DecodePprof(generation.pprof, &decoded.offsets));
  if (profile.sample_types.size() != decoded.total.size() ||
      profile.locations.size() <= kCollectedLocation) {
    return absl::DataLossError("damaged: its sample types or markers are gone");
  }
  for (size_t i = 0; i < profile.values.size(); ++i) {
    decoded.total[i % decoded.total.size()] += profile.values[i];
  }
  decoded.profile = std::move(profile);
  return decoded;
}

void RunProgress::KeepOnlyNews(Decoded& decoded) {
  Profile& profile = decoded.profile;
  absl::flat_hash_map<uint32_t, Counts>& seen = seen_[decoded.number];
  seen.reserve(profile.samples.size());
  size_t kept = 0;
  for (size_t index = 0; index < profile.samples.size(); ++index) {
    const Sample sample = profile.samples[index];
    if (sample.depth == 1 && profile.Stack(sample).front() == kCollectedLocation) {
      std::ranges::copy(profile.Values(sample), decoded.collected.begin());
      continue;
    }
    Counts& before = seen[decoded.offsets[index]];
    bool grew = false;
    for (size_t i = 0; i < before.size(); ++i) {
      int64_t& value = profile.values[sample.first_value + i];
      value = std::max<int64_t>(value - before[i], 0);
      before[i] += value;
      returned_[i] += value;
      grew |= value != 0;
    }
    if (grew) profile.samples[kept++] = sample;
  }
  profile.samples.resize(kept);
}

absl::StatusOr<Profile> RunProgress::Advance(const Snapshot& snapshot) {
  PROFRT_ASSIGN_OR_RETURN(shown, Decode(snapshot.shown));
  std::optional<Decoded> previous;
  if (snapshot.previous) {
    PROFRT_ASSIGN_OR_RETURN(decoded, Decode(*snapshot.previous));
    previous = std::move(decoded);
    KeepOnlyNews(*previous);
  }
  KeepOnlyNews(shown);
  seen_.erase(seen_.begin(), seen_.lower_bound(shown.number - 1));

  // The previous generation was copied last, so it holds all that [collected] owes to it. What is
  // left of the total can only come from generations that are gone.
  Counts missed = {};
  for (size_t i = 0; i < missed.size(); ++i) {
    // A collector may not have credited the late writers yet.
    const int64_t late =
        previous ? std::max<int64_t>(previous->total[i] - shown.collected[i], 0) : 0;
    missed[i] = std::max<int64_t>(shown.total[i] + late - returned_[i], 0);
    returned_[i] += missed[i];
  }
  Profile news = std::move(shown.profile);
  if (missed != Counts{}) {
    news.label_sets.emplace_back();
    news.AddSample({&kCollectedLocation, 1}, missed, news.label_sets.size() - 1);
  }
  if (previous && !previous->profile.samples.empty()) {
    Merger both;
    PROFRT_RETURN_IF_ERROR(both.Add(previous->profile));
    PROFRT_RETURN_IF_ERROR(both.Add(news));
    news = both.Take();
  }

  news.header = snapshot.header;
  ForEachCounter(*news.header, header_,
                 [](uint64_t& now, uint64_t before) { now -= std::min(now, before); });
  ForEachCounter(header_, *news.header, [](uint64_t& before, uint64_t more) { before += more; });
  // This one is a state, which holds for every window while it lasts.
  format::UnaccountedProcesses(*news.header) = format::UnaccountedProcesses(snapshot.header);
  return news;
}

std::vector<uint64_t> RunProgress::Save() const {
  std::vector<uint64_t> saved(returned_.begin(), returned_.end());
  format::Header header = header_;
  ForEachCounter(header, header_, [&](uint64_t, uint64_t counter) { saved.push_back(counter); });
  for (const auto& [generation, seen] : seen_) {
    std::vector<std::pair<uint32_t, Counts>> samples(seen.begin(), seen.end());
    std::sort(samples.begin(), samples.end());
    saved.insert(saved.end(), {generation, samples.size()});
    uint32_t last = 0;
    for (const auto& [offset, counts] : samples) {
      saved.push_back(offset - std::exchange(last, offset));
      saved.insert(saved.end(), counts.begin(), counts.end());
    }
  }
  return saved;
}

absl::StatusOr<RunProgress> RunProgress::Restore(std::span<const uint64_t> saved) {
  size_t used = 0;
  const auto next = [&] { return used++ < saved.size() ? saved[used - 1] : 0; };
  RunProgress progress;
  for (int64_t& count : progress.returned_) count = static_cast<int64_t>(next());
  ForEachCounter(progress.header_, {}, [&](uint64_t& counter, uint64_t) { counter = next(); });
  while (used < saved.size()) {
    absl::flat_hash_map<uint32_t, Counts>& seen = progress.seen_[next()];
    uint32_t offset = 0;
    for (uint64_t left = next(); left > 0 && used <= saved.size(); --left) {
      offset += next();
      for (int64_t& count : seen[offset]) count = static_cast<int64_t>(next());
    }
  }
  if (used != saved.size()) return absl::DataLossError("its bookmark is cut short");
  return progress;
}

}  // namespace profrt::tools
