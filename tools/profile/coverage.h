// How much of the truth a profile holds.
#ifndef PROFRT_TOOLS_PROFILE_COVERAGE_H_
#define PROFRT_TOOLS_PROFILE_COVERAGE_H_

#include <array>
#include <cstdint>
#include <optional>

#include "tools/profile/profile.h"

namespace profrt::tools {

// Values are of the profile's shown type.
struct Coverage {
  ValueType type;
  int64_t total = 0;
  int64_t whole = 0;                                          // On stacks with no marker.
  std::array<int64_t, format::kFirstLocationId> marked = {};  // By format::Marker.
  uint64_t processes = 0;                                     // 0 if unknown, as is the next.
  uint64_t threads = 0;
  int64_t duration_ns = 0;
  std::optional<format::Header> header;
};

// Needs no names.
Coverage MeasureCoverage(const Profile& profile);

}  // namespace profrt::tools

#endif  // PROFRT_TOOLS_PROFILE_COVERAGE_H_
