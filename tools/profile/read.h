// Reading a live or finished profrt file, or any pprof file, gzipped or not.
#ifndef PROFRT_TOOLS_PROFILE_READ_H_
#define PROFRT_TOOLS_PROFILE_READ_H_

#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "tools/profile/profile.h"

namespace profrt::tools {

// Of a file, and of what it unpacks to.
inline constexpr size_t kMaxProfileBytes = format::kMaxFileSize;

// An error's message is one line that starts with the path. To get names too, see
// tools/symbolize/symbolizer.h.
absl::StatusOr<Profile> ReadProfile(const std::string& path);

// The same from memory. `bytes` is aligned to 8.
absl::StatusOr<Profile> ParseProfile(std::string_view bytes);

// A consistent copy of what a profrt file shows to pprof readers, as the writers encoded it, less
// the bookkeeping and the free space.
absl::StatusOr<std::string> ReadSnapshotAsPprof(const std::string& path);

}  // namespace profrt::tools

#endif  // PROFRT_TOOLS_PROFILE_READ_H_
