// From the bytes of a profile.proto to a Profile.
#ifndef PROFRT_TOOLS_PROFILE_DECODE_H_
#define PROFRT_TOOLS_PROFILE_DECODE_H_

#include <cstdint>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "tools/profile/profile.h"

namespace profrt::tools {

inline constexpr size_t kMaxRecords = size_t{1} << 24;  // Of each kind.
inline constexpr size_t kMaxStackDepth = 16384;         // Inlined frames included.
// The magnitudes of a profile's values sum to less than this, so that sums cannot overflow.
inline constexpr int64_t kMaxTotal = int64_t{1} << 61;

// Samples whose values are all zero are left out. `sample_offsets`, if given, receives the
// position in `bytes` of each sample kept.
absl::StatusOr<Profile> DecodePprof(std::string_view bytes,
                                    std::vector<uint32_t>* sample_offsets = nullptr);

}  // namespace profrt::tools

#endif  // PROFRT_TOOLS_PROFILE_DECODE_H_
