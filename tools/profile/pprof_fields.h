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

// Our own, in an export, so that coverage and losses travel with it.
enum Exported : uint32_t {
  kVersion1Header = 1003,
  kFacts = 1004,
  kInterpreter = 1005,
  kTimeline = 1006,
  kTimedSamples = 1007,  // Of a sample.
};
enum Interpreter : uint32_t { kLanguage = 1, kStatus, kInterpreterVersion, kModulePath };

}  // namespace profrt::tools::field

#endif  // PROFRT_TOOLS_PROFILE_PPROF_FIELDS_H_
