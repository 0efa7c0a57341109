#include "tools/profile/forgotten_pauses.h"

#include <algorithm>
#include <functional>
#include <utility>

#include "tools/profile/span_set.h"

namespace profrt::tools {
namespace {

// With what is spread, there are at most three times as many, which an export can hold.
constexpr int64_t kMaxGuesses = 1024;

// The `count` longest stretches of `part` that are known to have no samples, longest first.
std::vector<Span> LongestSilences(const RingCopy& rings, Span part, uint64_t count) {
  std::vector<Span> busy;
  busy.reserve(rings.entries.size());
  for (const RingCopy::Entry& entry : rings.entries) busy.push_back(entry.timed.when);
  for (const Gap& gap : rings.gaps) {
    if (gap.kind == Gap::Kind::kUntimed) busy.push_back(gap.span);
  }
  std::vector<Span> silences = Without({part}, std::move(busy));
  std::ranges::sort(silences, std::greater(), &Span::length_ns);
  silences.resize(std::min<uint64_t>(silences.size(), count));
  return silences;
}

// Spreads `left_ns` evenly over what `pauses` leave of `part`, in slices too thin to hide samples.
void Spread(int64_t left_ns, Span part, std::vector<Span>& pauses) {
  const std::vector<Span> rooms = Without({part}, pauses);
  int64_t room_ns = 0;
  for (const Span room : rooms) room_ns += room.length_ns();
  const int64_t step_ns = part.length_ns() / kMaxGuesses + 1;
  for (const Span room : rooms) {
    for (int64_t at_ns = room.begin_ns; at_ns < room.end_ns && room_ns > 0; at_ns += step_ns) {
      const int64_t slice_ns = std::min(step_ns, room.end_ns - at_ns);
      const auto share_ns = static_cast<int64_t>(__int128{left_ns} * slice_ns / room_ns);
      pauses.push_back({at_ns, at_ns + share_ns});
      left_ns -= share_ns;
      room_ns -= slice_ns;
    }
  }
}

}  // namespace

std::vector<Gap> GuessForgottenPauses(const format::Header& header, const format::Header& seen,
                                      const RingCopy& rings, Span run) {
  uint64_t count = header.pauses - std::min(seen.pauses, header.pauses);
  int64_t left_ns = ClampTime(header.paused_ns - std::min(seen.paused_ns, header.paused_ns));
  Span part = run;
  for (const Gap& gap : rings.gaps) {
    if (gap.kind != Gap::Kind::kPaused) continue;
    count -= std::min<uint64_t>(count, 1);
    left_ns -= std::min(left_ns, gap.span.length_ns());
    part.end_ns = std::min(part.end_ns, gap.span.begin_ns);
  }
  if (count == 0) return {};
  if (seen.pauses != 0 || seen.real_cpu_ns != 0) {
    // The samples that were read before are not in `rings`, which does not make a silence of them.
    int64_t first_ns = part.end_ns - left_ns;
    for (const RingCopy::Entry& entry : rings.entries) {
      first_ns = std::min(first_ns, entry.timed.when.begin_ns);
    }
    part.begin_ns = std::max(part.begin_ns, first_ns);
  }
  left_ns = std::min(left_ns, part.length_ns());

  std::vector<Span> pauses;
  for (const Span silence : LongestSilences(rings, part, std::min<uint64_t>(count, kMaxGuesses))) {
    const int64_t length_ns = std::min(left_ns, silence.length_ns());
    pauses.push_back({silence.begin_ns, silence.begin_ns + length_ns});
    left_ns -= length_ns;
  }
  if (left_ns != 0) Spread(left_ns, part, pauses);
  std::vector<Gap> gaps = {{part, Gap::Kind::kPausesGuessed}};
  for (const Span pause : pauses) {
    if (!pause.empty()) gaps.push_back({pause, Gap::Kind::kPaused});
  }
  return gaps;
}

}  // namespace profrt::tools
