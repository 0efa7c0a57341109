// Text formats for other viewers. For pprof, see tools/profile/encode.h.
#ifndef PROFRT_TOOLS_RENDER_EXPORT_H_
#define PROFRT_TOOLS_RENDER_EXPORT_H_

#include <string>

#include "tools/profile/profile.h"
#include "tools/render/named_stacks.h"

namespace profrt::tools {

// A line for each stack: `group;root;...;leaf value`.
std::string ExportFolded(const Profile& profile, Grouping grouping);

// Each group is one of the file's profiles.
std::string ExportSpeedscope(const Profile& profile, Grouping grouping, const std::string& title);

}  // namespace profrt::tools

#endif  // PROFRT_TOOLS_RENDER_EXPORT_H_
