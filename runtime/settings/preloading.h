// Whether the dynamic loader will preload this library into a program that we execute.
//
// Signal safety: everything here may be called in a handler or a fresh child, also after vfork.
#ifndef PROFRT_RUNTIME_SETTINGS_PRELOADING_H_
#define PROFRT_RUNTIME_SETTINGS_PRELOADING_H_

#include <optional>
#include <string_view>

namespace profrt {

inline constexpr std::string_view kLibraryStem = "libprofrt";

bool IsInPreloadVariable(char** environment);

// By that variable, or by /etc/ld.so.preload.
bool IsPreloaded(char** environment);

// The variable's entry for the library, if that is a path which this user cannot read.
struct UnreadableFile {
  std::string_view path;
  int error;
};
std::optional<UnreadableFile> UnreadablePreload(char** environment);

}  // namespace profrt

#endif  // PROFRT_RUNTIME_SETTINGS_PRELOADING_H_
