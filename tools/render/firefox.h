// The Firefox Profiler's processed format, in version 60, which its later releases upgrade.
#ifndef PROFRT_TOOLS_RENDER_FIREFOX_H_
#define PROFRT_TOOLS_RENDER_FIREFOX_H_

#include <string>

#include "tools/profile/profile.h"

namespace profrt::tools {

// A track for each thread, with each sample at its time. If the profile has no times, a thread's
// samples are laid end to end.
std::string ExportFirefox(const Profile& profile, const std::string& title);

}  // namespace profrt::tools

#endif  // PROFRT_TOOLS_RENDER_FIREFOX_H_
