// The page: one HTML file that loads nothing, with a flame graph, a table of functions and, if the
// profile has times, a chart. Titles may hold any bytes.
#ifndef PROFRT_TOOLS_RENDER_PAGE_PAGE_H_
#define PROFRT_TOOLS_RENDER_PAGE_PAGE_H_

#include <string>

#include "tools/profile/coverage.h"
#include "tools/profile/profile.h"
#include "tools/render/diff.h"

namespace profrt::tools {

// `profile` is symbolized. `selection` is the selectors that it was made with, as options.
std::string FlameGraphPage(const Profile& profile, const Coverage& coverage,
                           const std::string& title, const std::string& selection);

// Red where time grew and blue where it shrank.
std::string DiffPage(const Comparison& comparison, const std::string& title,
                     const std::string& selection);

}  // namespace profrt::tools

#endif  // PROFRT_TOOLS_RENDER_PAGE_PAGE_H_
