// Makes two profiles name code alike, so that what only lacks a name is not taken for a change.
#ifndef PROFRT_TOOLS_RENDER_COMPARABLE_H_
#define PROFRT_TOOLS_RENDER_COMPARABLE_H_

#include <string>
#include <vector>

#include "tools/profile/profile.h"

namespace profrt::tools {

// Both are symbolized. Binaries are matched by their file's name, or else by that name without its
// numbers. Code that cannot be matched by name becomes one function for each binary, and inlined
// frames go where only one side has them. Returns a line for each binary that lost detail.
std::vector<std::string> MakeComparable(Profile& before, Profile& after);

}  // namespace profrt::tools

#endif  // PROFRT_TOOLS_RENDER_COMPARABLE_H_
