#include "tools/render/chart.h"

#include <algorithm>
#include <cmath>
#include <optional>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "tools/profile/time_text.h"
#include "tools/render/noise.h"

namespace profrt::tools {
namespace {

constexpr int64_t kMillisecond = 1'000'000;
constexpr int64_t kSecond = 1000 * kMillisecond;
constexpr int64_t kMinute = 60 * kSecond;
constexpr int64_t kHour = 60 * kMinute;

constexpr size_t kMargin = 13;  // For the scale.
constexpr size_t kMinBars = 4;
constexpr size_t kMaxBars = 100;
constexpr int kHeight = 3;

// The shortest round time that is at least `least_ns`.
int64_t RoundStep(int64_t least_ns) {
  for (const int64_t unit : {10 * kMillisecond, kSecond, kMinute}) {
    for (const int64_t count : {1, 2, 5, 10, 20, unit < kSecond ? 50 : 30}) {
      if (unit * count >= least_ns) return unit * count;
    }
  }
  return (least_ns + kHour - 1) / kHour * kHour;
}

// In wall mode the chart is of the threads that ran: the count of all threads hardly moves.
template <typename Visit>
void ForEachRunning(const Profile& profile, const Visit& visit) {
  std::vector<bool> is_blocked;
  for (uint32_t set = 0; set < profile.label_sets.size(); ++set) {
    is_blocked.push_back(IsBlocked(profile, set));
  }
  for (const Sample& sample : profile.samples) {
    if (is_blocked[sample.label_set]) continue;
    profile.ForEachTimed(sample, [&](const TimedSample& timed) { visit(sample, timed); });
  }
}

struct Bar {
  Span span;
  int64_t sampled_ns = 0;  // 0 if the run was paused.
  double rate = 0;         // A nanosecond.
};

// From where the profile has times. Bars begin at round offsets into the run.
std::vector<Bar> MeasureBars(const Profile& profile, size_t most) {
  const Timeline& timeline = profile.timeline;
  const Span known = TimedExtent(timeline);
  const int64_t period_ns = profile.period_type.unit == "nanoseconds" ? profile.period : 0;
  int64_t thinning = 1;
  for (const Gap& gap : timeline.gaps) {
    if (gap.kind == Gap::Kind::kThinned && !gap.span.Within(known).empty()) {
      thinning = std::max<int64_t>(thinning, gap.thinning);
    }
  }
  const int64_t kept_every_ns =
      std::min(std::clamp<int64_t>(period_ns, 0, kSecond) * thinning, kHour);
  // With few samples to a bar, the chart would show only chance.
  const int64_t step =
      RoundStep(std::max(known.length_ns() / static_cast<int64_t>(most - 1), 25 * kept_every_ns));
  const int64_t begin = known.begin_ns - std::abs(known.begin_ns - timeline.run_start_ns) % step;
  std::vector<double> sums(Span{begin, known.end_ns}.length_ns() / step + 1);
  const Span axis = {begin, begin + step * std::ssize(sums)};
  ForEachRunning(profile,
                 [&](const Sample&, const TimedSample& timed) { AddToBuckets(timed, axis, sums); });
  std::vector<Bar> bars;
  for (int64_t i = 0; i < std::ssize(sums); ++i) {
    const Span span = {begin + i * step, begin + (i + 1) * step};
    // One sample in a sliver of time would tower over the rest.
    if (span.Within(known).length_ns() < step / 2) continue;
    Timeline part;
    part.gaps = timeline.gaps;
    Narrow(part, span.Within(known));
    const int64_t sampled_ns = part.SampledNs();
    bars.push_back(
        {span, sampled_ns,
         sampled_ns == 0 ? 0 : sums[i] / static_cast<double>(std::max(sampled_ns, step / 2))});
  }
  return bars;
}

std::string FormatRate(const Profile& profile, double rate) {
  const ValueType& type = profile.sample_types.back();
  if (type.unit != "nanoseconds") {
    return FormatValue(std::llround(std::min(rate * kSecond, 9e18)), type.unit) + "/s";
  }
  return absl::StrFormat("%.*f %s",
                         rate < 0.995  ? 2
                         : rate < 99.5 ? 1
                                       : 0,
                         rate, type.type == "wall" ? "running" : "CPUs");
}

std::string Row(const std::vector<Bar>& bars, double top, int row) {
  constexpr std::array kEighths = {" ", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
  std::string text;
  for (const Bar& bar : bars) {
    const auto eighths = static_cast<int>(std::lround(bar.rate / top * 8 * kHeight));
    const int shown = std::clamp(std::max(eighths, bar.rate > 0 ? 1 : 0) - 8 * row, 0, 8);
    text += bar.sampled_ns == 0 && row == 0 ? "·" : kEighths[shown];
  }
  return text;
}

// Offsets for a short while, and times of day for a long one.
std::string Ticks(const std::vector<Bar>& bars, int64_t run_start_ns, size_t columns) {
  constexpr size_t kBarsApart = 10;
  const bool by_clock = bars.front().span.length_ns() >= 5 * kSecond;
  std::string text;
  for (size_t i = 0; i < bars.size(); i += kBarsApart) {
    const int64_t time_ns = bars[i].span.begin_ns;
    const std::string tick =
        by_clock ? FormatTimeOfDay(time_ns) : FormatOffset(time_ns - run_start_ns);
    if ((i != 0 && text.size() >= i) || i + tick.size() > columns) continue;
    text.resize(i, ' ');
    text += tick;
  }
  return text;
}

// The run of bars that rises most above the usual level. A low bar may lie inside it.
std::span<const Bar> HighestStretch(const std::vector<Bar>& bars) {
  std::vector<double> rates;
  for (const Bar& bar : bars) {
    if (bar.sampled_ns != 0) rates.push_back(bar.rate);
  }
  if (rates.empty()) return {};
  std::ranges::sort(rates);
  const double usual = rates[rates.size() / 2];
  const double level = usual + (rates.back() - usual) / 3;
  std::span<const Bar> best;
  double best_rise = 0;
  double rise = 0;
  for (size_t first = 0, last = 0; last < bars.size(); ++last) {
    rise += bars[last].rate - level;
    if (rise <= 0) {
      first = last + 1;
      rise = 0;
    } else if (rise > best_rise) {
      best = std::span(bars).subspan(first, last + 1 - first);
      best_rise = rise;
    }
  }
  return best;
}

// That stretch, if it is short, well above the rest, and not explained by chance.
std::optional<Span> FindPeak(const std::vector<Bar>& bars, const Profile& profile) {
  const std::span<const Bar> high = HighestStretch(bars);
  if (high.empty() || 3 * high.size() > bars.size()) return std::nullopt;
  const Span peak = {high.front().span.begin_ns, high.back().span.end_ns};
  std::array<double, 2> amounts = {};  // Outside it, and inside.
  std::array<double, 2> times = {};
  for (const Bar& bar : bars) {
    const size_t side = bar.span.Within(peak).empty() ? 0 : 1;
    amounts[side] += bar.rate * static_cast<double>(bar.sampled_ns);
    times[side] += static_cast<double>(bar.sampled_ns);
  }
  if (times[0] == 0) return std::nullopt;
  const double expected = amounts[0] / times[0] * times[1];
  double variance = 0;
  ForEachRunning(profile, [&](const Sample&, const TimedSample& timed) {
    variance += std::pow(static_cast<double>(timed.estimate()) * timed.ShareIn(peak), 2);
  });
  const bool stands_out = amounts[1] >= 1.5 * expected &&
                          amounts[1] - expected > kNoiseDeviations * std::sqrt(variance);
  return stands_out ? std::optional(peak) : std::nullopt;
}

std::string DescribePeak(const NamedStacks& stacks, Span peak) {
  const Timeline& timeline = stacks.profile().timeline;
  const double usual_share = static_cast<double>(peak.length_ns()) /
                             static_cast<double>(TimedExtent(timeline).length_ns());
  std::vector<double> excess(stacks.size());
  ForEachRunning(stacks.profile(), [&](const Sample& sample, const TimedSample& timed) {
    excess[stacks.OwnerOf(sample)] +=
        static_cast<double>(timed.estimate()) * (timed.ShareIn(peak) - usual_share);
  });
  return absl::StrCat("peak at ", FormatTimeOfDay(peak.begin_ns), " (--from ",
                      FormatOffset(peak.begin_ns - timeline.run_start_ns), " --to ",
                      FormatOffset(peak.end_ns - timeline.run_start_ns), "), led by ",
                      stacks.Name(std::ranges::max_element(excess) - excess.begin()));
}

// What the bars cannot show by themselves.
std::string Legend(const Timeline& timeline, const std::vector<Bar>& bars) {
  std::string legend;
  const auto add = [&](const std::string& text) { legend += (legend.empty() ? "" : "; ") + text; };
  const auto offset = [&](int64_t time_ns) {
    return FormatOffset(time_ns - timeline.run_start_ns);
  };
  if (std::ranges::count(bars, 0, &Bar::sampled_ns) != 0) add("· is paused");
  if (const Span known = TimedExtent(timeline); known != timeline.extent) {
    add("times before " + offset(known.begin_ns) + " are out of reach");
  }
  int64_t thinned_until_ns = 0;
  for (const Gap& gap : timeline.gaps) {
    if (gap.kind == Gap::Kind::kThinned) {
      thinned_until_ns = std::max(thinned_until_ns, gap.span.end_ns);
    }
  }
  if (thinned_until_ns != 0) add("the chart is thinned up to " + offset(thinned_until_ns));
  return legend;
}

}  // namespace

std::string Chart(const NamedStacks& stacks, const Style& style) {
  const Profile& profile = stacks.profile();
  // Off a terminal there is no width to fill, and 80 columns fit wherever the text goes.
  const size_t width = style.width == kUnlimited ? 80 : style.width;
  if (!profile.timeline.has_times || width < kMargin + 2 * kMinBars) return "";
  const std::vector<Bar> bars = MeasureBars(profile, std::min(width - kMargin, kMaxBars));
  if (bars.size() < kMinBars) return "";
  const double top = std::ranges::max(bars, {}, &Bar::rate).rate;
  if (top <= 0) return "";
  std::string out = "\n";
  const auto add = [&](const std::string& scale, const std::string& text) {
    const std::string fitted = Elide(scale, kMargin - 1);
    absl::StrAppend(&out, std::string(kMargin - 1 - Columns(fitted), ' '), fitted, " ",
                    absl::StripTrailingAsciiWhitespace(text), "\n");
  };
  for (int row = kHeight - 1; row >= 0; --row) {
    add(row == kHeight - 1 ? FormatRate(profile, top) : row == 0 ? "0" : "", Row(bars, top, row));
  }
  add("", Ticks(bars, profile.timeline.run_start_ns, width - kMargin));
  if (const std::optional<Span> peak = FindPeak(bars, profile)) {
    out += Paragraph("  " + DescribePeak(stacks, *peak), style);
  }
  const std::string legend = Legend(profile.timeline, bars);
  return legend.empty() ? out : out + Paragraph("  " + legend, style);
}

}  // namespace profrt::tools
