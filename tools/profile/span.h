// Keeping only the samples of a span of time: --from, --to and --last.
#ifndef PROFRT_TOOLS_PROFILE_SPAN_H_
#define PROFRT_TOOLS_PROFILE_SPAN_H_

#include <string>

#include "absl/status/statusor.h"
#include "tools/profile/profile.h"

namespace profrt::tools {

// As the user gave them; empty if not given. `from` and `to` are offsets from the run's start,
// times of day or dates with times (time_text.h). `last` ends at `to`, or at the profile's end.
struct SpanQuery {
  bool empty() const { return from.empty() && to.empty() && last.empty(); }

  std::string from;
  std::string to;
  std::string last;
};

// The part of `profile` that `query` means. A time of day is the latest such time in the run.
// kInvalidArgument with one line, which names the cause and the range that exists.
absl::StatusOr<Span> ResolveSpan(const SpanQuery& query, const Profile& profile);

// These go before the other selectors, as they give samples back the ids that they had lost.
// Afterwards Timeline::extent is what is shown, and Timeline::notes say where that is an estimate
// or is not what was asked for: a profile that has no times for any of the span stays whole. The
// header's counters, which are of the whole run, are cleared.
void SelectSpan(Span span, Profile& profile);
// Keeps all but `span`. Compare the two per Timeline::SampledNs().
void SelectRest(Span span, Profile& profile);

// Gives the samples that have lost `pid` and `tid` those of their timed samples, as far as the
// timeline reaches without thinning. Totals do not change.
void RestoreIds(Profile& profile);

// Whether `profile` knows the times of any samples in `span`, so that those two can do their job.
bool IsInReach(Span span, const Profile& profile);

}  // namespace profrt::tools

#endif  // PROFRT_TOOLS_PROFILE_SPAN_H_
