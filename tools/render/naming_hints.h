// Says which code has no names, and what would give it some.
#ifndef PROFRT_TOOLS_RENDER_NAMING_HINTS_H_
#define PROFRT_TOOLS_RENDER_NAMING_HINTS_H_

#include <string>
#include <vector>

#include "tools/profile/profile.h"

namespace profrt::tools {

// Whether a symbolized location has only `binary+0xSTART` for a name.
bool IsUnnamed(const Profile& profile, const Location& location);

// One line for each binary whose functions have no names, with what would name them; the one with
// most self time first. Binaries that matter little are left out.
std::vector<std::string> NamingHints(const Profile& profile);

}  // namespace profrt::tools

#endif  // PROFRT_TOOLS_RENDER_NAMING_HINTS_H_
