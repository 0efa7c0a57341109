// How far a reader has got in one run's file, in a form that another process can go on from.
#ifndef PROFRT_TOOLS_PROFILE_BOOKMARK_H_
#define PROFRT_TOOLS_PROFILE_BOOKMARK_H_

#include <array>
#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <string_view>

#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "runtime/format/header.h"

namespace profrt::tools {

// What has been read.
struct Seen {
  using Counts = std::array<int64_t, 2>;  // A sample's values.

  Counts total = {};
  uint64_t timed_samples = 0;  // Not saved, as `push` has no use for times.
  format::Header facts = {};   // Only its counters.
  // By generation, then by the sample's offset in Generation::pprof.
  std::map<uint64_t, absl::flat_hash_map<uint32_t, Counts>> samples;
};

struct Bookmark {
  uint64_t run_token = 0;
  int64_t time_ns = 0;  // CLOCK_REALTIME.
  Seen seen;
};

std::string EncodeBookmark(const Bookmark& bookmark);
absl::StatusOr<Bookmark> DecodeBookmark(std::string_view bytes);

// Reads the numbers that Seen::samples is saved as, in every version. False if they are cut short.
[[nodiscard]] bool UnpackSeenSamples(std::span<const uint64_t> numbers, Seen& seen);

}  // namespace profrt::tools

#endif  // PROFRT_TOOLS_PROFILE_BOOKMARK_H_
