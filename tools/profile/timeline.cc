#include "tools/profile/timeline.h"

#include <utility>

#include "tools/profile/span_set.h"

namespace profrt::tools {
namespace {

bool IsUnsampled(const Gap& gap) {
  return gap.kind == Gap::Kind::kPaused || gap.kind == Gap::Kind::kLeftOut;
}

std::vector<Span> SampledSpans(const Timeline& timeline) {
  std::vector<Span> unsampled;
  for (const Gap& gap : timeline.gaps) {
    if (IsUnsampled(gap)) unsampled.push_back(gap.span);
  }
  return Without({timeline.extent}, std::move(unsampled));
}

// Makes a gap of just the time that is not in `sampled`. Unless it was left out, that is a pause,
// also between two runs.
void SetSampled(std::vector<Span> sampled, Timeline& timeline) {
  std::vector<Span> left_out;
  for (const Gap& gap : timeline.gaps) {
    if (gap.kind == Gap::Kind::kLeftOut) left_out.push_back(gap.span);
  }
  std::erase_if(timeline.gaps, IsUnsampled);
  for (const Span span : Without(std::move(left_out), sampled)) {
    timeline.gaps.push_back({span, Gap::Kind::kLeftOut});
    sampled.push_back(span);
  }
  for (const Span span : Without({timeline.extent}, std::move(sampled))) {
    timeline.gaps.push_back({span, Gap::Kind::kPaused});
  }
  std::ranges::stable_sort(timeline.gaps, {}, [](const Gap& gap) { return gap.span.begin_ns; });
}

}  // namespace

double TimedSample::ShareIn(Span other) const {
  return static_cast<double>(when.Within(other).length_ns()) /
         static_cast<double>(when.length_ns());
}

void Timeline::AddNote(Note note) {
  if (std::ranges::count(notes, note) == 0) notes.push_back(std::move(note));
}

std::vector<std::string> Timeline::NoteTexts() const {
  std::vector<std::string> texts;
  texts.reserve(notes.size());
  for (const Note& note : notes) texts.push_back(note.text);
  return texts;
}

int64_t Timeline::SampledNs() const {
  int64_t sampled_ns = 0;
  for (const Span span : SampledSpans(*this)) sampled_ns += span.length_ns();
  return sampled_ns;
}

void AddToBuckets(const TimedSample& timed, Span axis, std::span<double> buckets) {
  const Span shown = timed.when.Within(axis);
  if (shown.empty() || buckets.empty()) return;
  const auto count = static_cast<__int128>(buckets.size());
  const auto edge = [&](size_t bucket) {
    return axis.begin_ns +
           static_cast<int64_t>((bucket * __int128{axis.length_ns()} + count - 1) / count);
  };
  for (auto bucket =
           static_cast<size_t>((shown.begin_ns - axis.begin_ns) * count / axis.length_ns());
       edge(bucket) < shown.end_ns; ++bucket) {
    buckets[bucket] +=
        static_cast<double>(timed.estimate()) * timed.ShareIn({edge(bucket), edge(bucket + 1)});
  }
}

void AddExtent(Timeline& sum, const Timeline& more) {
  std::vector<Span> sampled = SampledSpans(more);
  if (sum.has_times) {
    for (const Span span : SampledSpans(sum)) sampled.push_back(span);
  } else {
    sum.has_times = true;
    sum.run_start_ns = more.run_start_ns;
    sum.extent = more.extent;
  }
  sum.is_live |= more.is_live;
  sum.run_start_ns = std::min(sum.run_start_ns, more.run_start_ns);
  sum.extent = {std::min(sum.extent.begin_ns, more.extent.begin_ns),
                std::max(sum.extent.end_ns, more.extent.end_ns)};
  for (const Gap& gap : more.gaps) {
    if (gap.kind == Gap::Kind::kPaused) continue;
    // A long gap is in each of many windows.
    const auto same = std::ranges::find_if(sum.gaps, [&](const Gap& known) {
      return known.kind == gap.kind && known.thinning == gap.thinning &&
             known.span.begin_ns <= gap.span.begin_ns && gap.span.begin_ns <= known.span.end_ns;
    });
    if (same != sum.gaps.end()) {
      same->span.end_ns = std::max(same->span.end_ns, gap.span.end_ns);
    } else {
      sum.gaps.push_back(gap);
    }
  }
  SetSampled(std::move(sampled), sum);
  for (const Note& note : more.notes) sum.AddNote(note);
}

void Shift(Timeline& timeline, int64_t by_ns) {
  const auto move = [by_ns](int64_t& time_ns) {
    time_ns = std::clamp<int64_t>(time_ns + by_ns, 0, kMaxTime);
  };
  move(timeline.run_start_ns);
  const auto move_span = [&](Span& span) { move(span.begin_ns), move(span.end_ns); };
  move_span(timeline.extent);
  for (Gap& gap : timeline.gaps) move_span(gap.span);
  for (TimedSample& timed : timeline.samples) move_span(timed.when);
}

void Narrow(Timeline& timeline, Span span) {
  timeline.extent = span;
  for (Gap& gap : timeline.gaps) gap.span = gap.span.Within(span);
  std::erase_if(timeline.gaps, [](const Gap& gap) { return gap.span.empty(); });
}

}  // namespace profrt::tools
