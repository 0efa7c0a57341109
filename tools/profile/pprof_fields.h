// The fields of profile.proto that the tools use and the runtime does not.
#ifndef PROFRT_TOOLS_PROFILE_PPROF_FIELDS_H_
#define PROFRT_TOOLS_PROFILE_PPROF_FIELDS_H_

#include <cstdint>

#include "runtime/format/wire.h"

namespace profrt::tools::field {

using namespace format::field;  // NOLINT(google-build-using-namespace): extends that list

inline constexpr uint32_t kDurationNanos = 10;      // Of a profile.
inline constexpr uint32_t kDefaultSampleType = 14;  // Of a profile.
inline constexpr uint32_t kLabelUnit = 4;
inline constexpr uint32_t kHasFunctions = 7;  // Of a mapping, as are the next three.
inline constexpr uint32_t kHasFilenames = 8;
inline constexpr uint32_t kHasLineNumbers = 9;
inline constexpr uint32_t kHasInlineFrames = 10;
inline constexpr uint32_t kLineNumber = 2;
inline constexpr uint32_t kSystemName = 3;  // Of a function, as are the next two.
inline constexpr uint32_t kFilename = 4;
inline constexpr uint32_t kStartLine = 5;

// Our own, in an export: the run's format::Header, so that coverage and losses travel with it.
inline constexpr uint32_t kRunHeader = 1003;

}  // namespace profrt::tools::field

#endif  // PROFRT_TOOLS_PROFILE_PPROF_FIELDS_H_
