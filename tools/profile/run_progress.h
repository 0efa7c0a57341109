// How far a reader has got in one run's file.
#ifndef PROFRT_TOOLS_PROFILE_RUN_PROGRESS_H_
#define PROFRT_TOOLS_PROFILE_RUN_PROGRESS_H_

#include <utility>

#include "absl/status/statusor.h"
#include "tools/profile/bookmark.h"
#include "tools/profile/profile.h"
#include "tools/profile/snapshot.h"

namespace profrt::tools {

class RunProgress {
 public:
  explicit RunProgress(Seen seen = {}) : seen_(std::move(seen)) {}

  // Returns what `snapshot` holds beyond all earlier ones; at first, the whole run. Time of
  // generations that were reused before it was read comes as one [collected] sample.
  absl::StatusOr<Profile> Advance(const Snapshot& snapshot);

  const Seen& seen() const { return seen_; }

 private:
  using Counts = Seen::Counts;
  struct Decoded;

  static absl::StatusOr<Decoded> Decode(const Generation& generation);
  void KeepOnlyNews(Decoded& decoded);

  Seen seen_;
};

}  // namespace profrt::tools

#endif  // PROFRT_TOOLS_PROFILE_RUN_PROGRESS_H_
