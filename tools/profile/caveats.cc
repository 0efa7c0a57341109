#include "tools/profile/caveats.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "tools/profile/time_text.h"

namespace profrt::tools {

std::optional<std::string> CaveatOnEnd(const Profile& profile) {
  // The first process may take a sample or two after it has noted the end.
  constexpr int64_t kExitNs = 1'000'000'000;
  const Timeline& timeline = profile.timeline;
  if (!timeline.has_times || timeline.is_live || !profile.header) return std::nullopt;
  const int64_t noted_ns = ClampTime(profile.header->end_time_ns);
  const bool was_killed =
      profile.header->awaits_final_reading != 0 && timeline.extent.end_ns > noted_ns;
  const bool is_daemon = noted_ns != 0 && timeline.extent.end_ns > noted_ns + kExitNs;
  if (!was_killed && !is_daemon) return std::nullopt;
  const bool has_paused = profile.header->pauses != 0 || profile.header->paused_since_ns != 0;
  return absl::StrCat("the end is only the last sample", has_paused ? " or pause" : "",
                      ": the run ", was_killed ? "was killed" : "outlived its first process",
                      ", and may have gone on for longer");
}

std::optional<std::string> CaveatOnPauses(std::span<const Span> parts, const Timeline& timeline) {
  int64_t until_ns = 0;
  for (const Gap& gap : timeline.gaps) {
    if (gap.kind != Gap::Kind::kPausesGuessed) continue;
    for (const Span part : parts) {
      if (!gap.span.Within(part).empty()) until_ns = std::max(until_ns, gap.span.end_ns);
    }
  }
  if (until_ns == 0) return std::nullopt;
  return absl::StrCat("the times of the pauses before ",
                      FormatOffset(until_ns - timeline.run_start_ns),
                      " are unknown, so their total length is put where samples are fewest");
}

// These two go by the notes, as those are what an export of a span keeps.
bool IsEstimate(const Timeline& timeline) {
  return std::ranges::count(timeline.notes, Note::Kind::kEstimate, &Note::kind) != 0;
}

std::optional<std::string> CaveatOnReach(const Timeline& timeline) {
  const auto note = std::ranges::find(timeline.notes, Note::Kind::kOutOfReach, &Note::kind);
  return note != timeline.notes.end() ? std::optional(note->text) : std::nullopt;
}

}  // namespace profrt::tools
