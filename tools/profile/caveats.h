// What a file does not know of its run's times, in sentences for the user.
#ifndef PROFRT_TOOLS_PROFILE_CAVEATS_H_
#define PROFRT_TOOLS_PROFILE_CAVEATS_H_

#include <optional>
#include <span>
#include <string>

#include "tools/profile/profile.h"

namespace profrt::tools {

// If the profile ends at its last sample only because the run's end is not known.
std::optional<std::string> CaveatOnEnd(const Profile& profile);

// If the times of the pauses in any of `parts` are guesses.
std::optional<std::string> CaveatOnPauses(std::span<const Span> parts, const Timeline& timeline);

// Whether the values are sums of thinned samples, as a span's may be. A whole run's are counted.
bool IsEstimate(const Timeline& timeline);

// The note that says that some or all of the selected span is out of reach, if there is one.
std::optional<std::string> CaveatOnReach(const Timeline& timeline);

}  // namespace profrt::tools

#endif  // PROFRT_TOOLS_PROFILE_CAVEATS_H_
