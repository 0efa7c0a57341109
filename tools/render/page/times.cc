#include "tools/render/page/times.h"

#include <algorithm>
#include <cmath>
#include <vector>

#include "tools/render/page/packing.h"

namespace profrt::tools::page {
namespace {

constexpr int64_t kMillisecond = 1'000'000;

struct Timed {
  auto operator<=>(const Timed&) const = default;

  uint64_t begin;
  uint64_t length;
  uint64_t row;
  uint64_t value;
};

uint64_t Offset(const Timeline& timeline, int64_t time_ns) {
  return std::max<int64_t>(time_ns - timeline.run_start_ns, 0) / kMillisecond;
}

std::vector<Timed> InOrderOfTime(const Profile& profile, std::span<const uint32_t> row_of_sample,
                                 bool is_diff) {
  const Timeline& timeline = profile.timeline;
  std::vector<Timed> all;
  for (size_t i = 0; i < profile.samples.size(); ++i) {
    const Sample& sample = profile.samples[i];
    // Amounts are of the last sample type, and another may be shown.
    const int64_t amount = profile.Values(sample).back();
    if (amount <= 0 && !is_diff) continue;
    const double shown =
        is_diff ? 1
                : static_cast<double>(std::clamp<int64_t>(profile.Value(sample), 0, amount)) /
                      static_cast<double>(amount);
    profile.ForEachTimed(sample, [&](const TimedSample& timed) {
      const uint64_t begin = Offset(timeline, timed.when.begin_ns);
      all.push_back(
          {begin, std::max(begin, Offset(timeline, timed.when.end_ns)) - begin, row_of_sample[i],
           static_cast<uint64_t>(std::llround(static_cast<double>(timed.estimate()) * shown))});
    });
  }
  std::ranges::sort(all);
  return all;
}

// When the samples were taken whose stacks a collector has since taken.
Span CollectedSpan(const Profile& profile) {
  Span collected = {kMaxTime, 0};
  for (const Sample& sample : profile.samples) {
    if (sample.depth != 1) continue;
    const std::vector<std::string> names = profile.FunctionNames(sample);
    if (names.empty() || MarkerNamed(names.front()) != format::kCollected) continue;
    profile.ForEachTimed(sample, [&](const TimedSample& timed) {
      collected = {std::min(collected.begin_ns, timed.when.begin_ns),
                   std::max(collected.end_ns, timed.when.end_ns)};
    });
  }
  return collected;
}

void WriteGaps(const Profile& profile, Json& json) {
  const auto write = [&](Span span, const char* kind, uint32_t thinning) {
    if (span.empty()) return;
    json.Object([&] {
      json.Field("from", Offset(profile.timeline, span.begin_ns));
      json.Field("to", Offset(profile.timeline, span.end_ns));
      json.Field("kind", kind);
      json.Field("thinning", thinning);
    });
  };
  std::vector<Gap> unsure = profile.timeline.gaps;
  std::erase_if(unsure, [](const Gap& gap) { return gap.kind != Gap::Kind::kPausesGuessed; });
  const auto is_guess = [&](const Gap& pause) {
    return std::ranges::any_of(
        unsure, [&](const Gap& gap) { return !pause.span.Within(gap.span).empty(); });
  };
  json.Array([&] {
    for (const Gap& gap : profile.timeline.gaps) {
      if (gap.kind == Gap::Kind::kThinned) write(gap.span, "thinned", gap.thinning);
      if (gap.kind == Gap::Kind::kUntimed) write(gap.span, "untimed", 1);
      if (gap.kind == Gap::Kind::kPausesGuessed) write(gap.span, "unsure", 1);
      if (gap.kind == Gap::Kind::kPaused) write(gap.span, is_guess(gap) ? "guess" : "paused", 1);
    }
    write(CollectedSpan(profile), "collected", 1);
  });
}

}  // namespace

void WriteTimeline(const Profile& profile, std::span<const uint32_t> row_of_sample, bool is_diff,
                   Json& json) {
  const Timeline& timeline = profile.timeline;
  if (!timeline.has_times || timeline.extent.end_ns <= timeline.run_start_ns ||
      timeline.extent.empty()) {
    return;
  }
  const std::vector<Timed> all = InOrderOfTime(profile, row_of_sample, is_diff);
  const auto column = [&](uint64_t Timed::*member) {
    Numbers numbers;
    for (const Timed& timed : all) numbers.push_back(timed.*member);
    return numbers;
  };
  json.Field("timeline", [&] {
    json.Object([&] {
      json.Field("from", Offset(timeline, timeline.extent.begin_ns));
      json.Field("to", Offset(timeline, timeline.extent.end_ns + kMillisecond - 1));
      json.Field("gaps", [&] { WriteGaps(profile, json); });
      json.Field("begins", PackRising(column(&Timed::begin)));
      json.Field("lengths", Pack(column(&Timed::length)));
      json.Field("rows", Pack(column(&Timed::row)));
      json.Field("values", [&] { json.Values(PackRepeated(column(&Timed::value))); });
    });
  });
}

}  // namespace profrt::tools::page
