// What kind of code a location is in.
#ifndef PROFRT_TOOLS_PROFILE_FRAMES_H_
#define PROFRT_TOOLS_PROFILE_FRAMES_H_

#include <array>

#include "tools/profile/profile.h"

namespace profrt::tools {

// By format::Language.
inline constexpr std::array kLanguageNames = {"Python", "PHP", "Ruby"};
static_assert(kLanguageNames.size() == format::kLanguageMappings.size());

// Whether it is a frame of Python, PHP or Ruby.
inline bool IsInterpreted(const Profile& profile, const Location& location) {
  return location.mapping != kNone && !location.lines.empty() &&
         LanguageOfMapping(profile.strings[profile.mappings[location.mapping].path]);
}

// Whether it is such a frame and has source code. A builtin, such as PHP's usort, has none, or has
// it inside the interpreter, as Ruby's Kernel#loop.
inline bool IsScript(const Profile& profile, const Location& location) {
  if (!IsInterpreted(profile, location)) return false;
  const std::string& file =
      profile.strings[profile.functions[location.lines.front().function].file];
  return !file.empty() && !file.starts_with("<internal:");
}

}  // namespace profrt::tools

#endif  // PROFRT_TOOLS_PROFILE_FRAMES_H_
