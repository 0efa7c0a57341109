// The flame graph: one HTML page that loads nothing.
#ifndef PROFRT_TOOLS_RENDER_FLAMEGRAPH_H_
#define PROFRT_TOOLS_RENDER_FLAMEGRAPH_H_

#include <string>

#include "tools/profile/coverage.h"
#include "tools/profile/profile.h"
#include "tools/render/diff.h"

namespace profrt::tools {

// `profile` is symbolized. `title` may hold any bytes.
std::string FlameGraphPage(const Profile& profile, const Coverage& coverage,
                           const std::string& title);

// Red where time grew and blue where it shrank.
std::string DiffPage(const Comparison& comparison, const std::string& title);

}  // namespace profrt::tools

#endif  // PROFRT_TOOLS_RENDER_FLAMEGRAPH_H_
