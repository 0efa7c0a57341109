#include "tools/profile/run_progress.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "tools/base/status.h"
#include "tools/profile/decode.h"
#include "tools/profile/facts.h"
#include "tools/profile/forgotten_pauses.h"
#include "tools/profile/merge.h"

namespace profrt::tools {
namespace {

// The preamble lists the markers first, in order.
constexpr uint32_t kCollectedLocation = format::kCollected - format::kTruncated;

// All but its samples.
Timeline TimelineOf(const Snapshot& snapshot, const format::Header& seen) {
  const format::Header& header = snapshot.header;
  Timeline timeline;
  if (header.version == 1) return timeline;
  timeline.has_times = true;
  timeline.is_live = snapshot.live_at_ns != 0;
  timeline.run_start_ns = ClampTime(header.start_time_ns);
  const int64_t paused_since_ns = ClampTime(header.paused_since_ns);
  // A daemon outlives the first process, and a run that is killed leaves no end.
  const int64_t end_ns =
      std::max({snapshot.live_at_ns, ClampTime(header.end_time_ns), paused_since_ns,
                snapshot.rings.latest_ns, timeline.run_start_ns + 1});
  timeline.gaps = snapshot.rings.gaps;
  const Span run = {timeline.run_start_ns, end_ns};
  for (const Gap& gap : GuessForgottenPauses(header, seen, snapshot.rings, run)) {
    timeline.gaps.push_back(gap);
  }
  if (paused_since_ns != 0)
    timeline.gaps.push_back({{paused_since_ns, end_ns}, Gap::Kind::kPaused});
  std::ranges::sort(timeline.gaps, {}, [](const Gap& gap) { return gap.span.begin_ns; });
  Narrow(timeline, run);
  return timeline;
}

}  // namespace

struct RunProgress::Decoded {
  // Gives `entry` to its sample. False if that is of another generation.
  bool Take(const RingCopy::Entry& entry) {
    const format::Extent samples = generation->samples;
    if (entry.number < generation->first_timed_sample || entry.sample < samples.begin ||
        entry.sample >= samples.end) {
      return false;
    }
    // A sample ends in its counters.
    const auto next = std::ranges::upper_bound(
        offsets, entry.sample - samples.begin + generation->samples_in_copy);
    if (next != offsets.begin())
      profile.AddTimed(profile.samples[next - offsets.begin() - 1], entry.timed);
    return true;
  }

  const Generation* generation = nullptr;
  Profile profile;
  std::vector<uint32_t> offsets;
  Counts total = {};  // [collected] included, so of the whole run.
  Counts collected = {};
};

absl::StatusOr<RunProgress::Decoded> RunProgress::Decode(const Generation& generation) {
  Decoded decoded;
  decoded.generation = &generation;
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
  absl::flat_hash_map<uint32_t, Counts>& seen = seen_.samples[decoded.generation->number];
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
      seen_.total[i] += value;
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
  }
  std::vector<TimedSample> collected;
  for (const RingCopy::Entry& entry : snapshot.rings.entries) {
    if (!shown.Take(entry) && !(previous && previous->Take(entry)))
      collected.push_back(entry.timed);
  }
  seen_.timed_samples = snapshot.header.timed_samples;
  if (previous) KeepOnlyNews(*previous);
  KeepOnlyNews(shown);
  seen_.samples.erase(seen_.samples.begin(), seen_.samples.lower_bound(snapshot.shown.number - 1));

  // The previous generation was copied last, so it holds all that [collected] owes to it. What is
  // left of the total can only come from generations that are gone.
  Counts missed = {};
  for (size_t i = 0; i < missed.size(); ++i) {
    // A collector may not have credited the late writers yet.
    const int64_t late =
        previous ? std::max<int64_t>(previous->total[i] - shown.collected[i], 0) : 0;
    missed[i] = std::max<int64_t>(shown.total[i] + late - seen_.total[i], 0);
    seen_.total[i] += missed[i];
  }
  Profile news = std::move(shown.profile);
  if (missed != Counts{}) {
    news.label_sets.emplace_back();
    news.AddSample({&kCollectedLocation, 1}, missed, news.label_sets.size() - 1);
    for (const TimedSample& timed : collected) news.AddTimed(news.samples.back(), timed);
  }
  const Timeline timeline = TimelineOf(snapshot, seen_.facts);
  if (timeline.has_times) AddExtent(news.timeline, timeline);
  if (previous && !previous->profile.samples.empty()) {
    if (timeline.has_times) AddExtent(previous->profile.timeline, timeline);
    Merger both;
    PROFRT_RETURN_IF_ERROR(both.Add(previous->profile));
    PROFRT_RETURN_IF_ERROR(both.Add(news));
    news = both.Take();
  }

  format::Header header = snapshot.header;
  if (header.paused_since_ns != 0)
    header.paused_ns += timeline.extent.end_ns - ClampTime(header.paused_since_ns);
  news.header = TakeGrowth(header, seen_.facts);
  news.interpreters = snapshot.interpreters;
  return news;
}

}  // namespace profrt::tools
