// A profile's timeline as the page has it, in milliseconds since the run began.
#ifndef PROFRT_TOOLS_RENDER_PAGE_TIMES_H_
#define PROFRT_TOOLS_RENDER_PAGE_TIMES_H_

#include <cstdint>
#include <span>

#include "tools/profile/profile.h"
#include "tools/render/json.h"

namespace profrt::tools::page {

// Writes the field "timeline", if the profile has one.
void WriteTimeline(const Profile& profile, std::span<const uint32_t> row_of_sample, bool is_diff,
                   Json& json);

}  // namespace profrt::tools::page

#endif  // PROFRT_TOOLS_RENDER_PAGE_TIMES_H_
