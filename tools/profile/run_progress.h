// How far a reader has got in one run's file.
#ifndef PROFRT_TOOLS_PROFILE_RUN_PROGRESS_H_
#define PROFRT_TOOLS_PROFILE_RUN_PROGRESS_H_

#include <array>
#include <cstdint>
#include <map>
#include <span>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "tools/profile/profile.h"
#include "tools/profile/snapshot.h"

namespace profrt::tools {

class RunProgress {
 public:
  // Returns what `snapshot` holds beyond all earlier ones; at first, the whole run. Time of
  // generations that were reused before it was read comes as one [collected] sample.
  absl::StatusOr<Profile> Advance(const Snapshot& snapshot);

  // As numbers, most of them small, for another process to go on from.
  std::vector<uint64_t> Save() const;
  static absl::StatusOr<RunProgress> Restore(std::span<const uint64_t> saved);

 private:
  using Counts = std::array<int64_t, 2>;  // Samples and nanoseconds.
  struct Decoded;

  static absl::StatusOr<Decoded> Decode(const Generation& generation);
  void KeepOnlyNews(Decoded& decoded);

  // By generation, then by the sample's offset.
  std::map<uint64_t, absl::flat_hash_map<uint32_t, Counts>> seen_;
  Counts returned_ = {};
  format::Header header_ = {};
};

}  // namespace profrt::tools

#endif  // PROFRT_TOOLS_PROFILE_RUN_PROGRESS_H_
