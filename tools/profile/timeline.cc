#include "tools/profile/timeline.h"

namespace profrt::tools {

double TimedSample::ShareIn(Span other) const {
  return static_cast<double>(when.Within(other).length_ns()) /
         static_cast<double>(when.length_ns());
}

int64_t Timeline::SampledNs() const {
  std::vector<Span> idle;
  for (const Gap& gap : gaps) {
    if (gap.kind == Gap::Kind::kPaused || gap.kind == Gap::Kind::kLeftOut) idle.push_back(gap.span);
  }
  std::ranges::sort(idle, {}, &Span::begin_ns);
  int64_t sampled_ns = extent.length_ns();
  Span rest = extent;
  for (const Span span : idle) {
    sampled_ns -= span.Within(rest).length_ns();
    rest.begin_ns = std::max(rest.begin_ns, span.end_ns);
  }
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
  if (!sum.has_times) {
    sum.has_times = true;
    sum.run_start_ns = more.run_start_ns;
    sum.extent = more.extent;
  }
  sum.is_live |= more.is_live;
  sum.run_start_ns = std::min(sum.run_start_ns, more.run_start_ns);
  sum.extent = {std::min(sum.extent.begin_ns, more.extent.begin_ns),
                std::max(sum.extent.end_ns, more.extent.end_ns)};
  for (const Gap& gap : more.gaps) {
    // A long pause is in each of many windows.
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
  for (const std::string& note : more.notes) {
    if (std::ranges::count(sum.notes, note) == 0) sum.notes.push_back(note);
  }
}

void Narrow(Timeline& timeline, Span span) {
  timeline.extent = span;
  for (Gap& gap : timeline.gaps) gap.span = gap.span.Within(span);
  std::erase_if(timeline.gaps, [](const Gap& gap) { return gap.span.empty(); });
}

}  // namespace profrt::tools
