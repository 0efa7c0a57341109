// A profile's samples as the page has them. A row is a stack with a set of labels; a stack is a
// list of sites; a site is a function with, if it is a script's, a line.
#ifndef PROFRT_TOOLS_RENDER_PAGE_ROWS_H_
#define PROFRT_TOOLS_RENDER_PAGE_ROWS_H_

#include <cstdint>
#include <vector>

#include "tools/profile/profile.h"
#include "tools/render/json.h"
#include "tools/render/page/facets.h"

namespace profrt::tools::page {

// Writes the fields "functions", "stacks" and "rows", and returns each sample's row. With
// `is_diff`, the profile is a Comparison's.
std::vector<uint32_t> WriteRows(const Profile& profile, const Facets& facets, bool is_diff,
                                Json& json);

}  // namespace profrt::tools::page

#endif  // PROFRT_TOOLS_RENDER_PAGE_ROWS_H_
