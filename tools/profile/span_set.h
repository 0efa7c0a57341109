// Arithmetic on sets of spans.
#ifndef PROFRT_TOOLS_PROFILE_SPAN_SET_H_
#define PROFRT_TOOLS_PROFILE_SPAN_SET_H_

#include <vector>

#include "tools/profile/timeline.h"

namespace profrt::tools {

// The time that is in `spans` and not in `cuts`. Either may overlap and be in any order. The result
// is in order, and none of its spans touch or are empty.
std::vector<Span> Without(std::vector<Span> spans, std::vector<Span> cuts);

}  // namespace profrt::tools

#endif  // PROFRT_TOOLS_PROFILE_SPAN_SET_H_
