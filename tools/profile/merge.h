// Adding profiles together.
#ifndef PROFRT_TOOLS_PROFILE_MERGE_H_
#define PROFRT_TOOLS_PROFILE_MERGE_H_

#include <cstdint>
#include <tuple>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/status.h"
#include "tools/profile/profile.h"

namespace profrt::tools {

// Builds the sum of profiles, with one record for each distinct thing that a sample uses.
class Merger {
 public:
  // Fails, adding nothing, if `profile` measures something else than those before it.
  absl::Status Add(const Profile& profile);

  bool empty() const { return sum_.sample_types.empty(); }
  const Profile& sum() const { return sum_; }
  // Leaves the merger empty.
  Profile Take();

 private:
  class Source;

  void AddFigures(const Profile& profile);
  Sample& AddSample(std::span<const uint32_t> stack, std::span<const int64_t> values,
                    uint32_t label_set);

  Profile sum_;
  int64_t magnitude_ = 0;
  int64_t timed_magnitude_ = 0;
  // By path, build id, file offset and size: start addresses differ between runs.
  absl::flat_hash_map<std::tuple<StringId, StringId, uint64_t, uint64_t>, uint32_t> mappings_;
  Interner<Function> functions_;
  Interner<Location> locations_;
  Interner<LabelSet> label_sets_;
  // By the hash of labels and stack. A collision moves on to the next key.
  absl::flat_hash_map<uint64_t, uint32_t> samples_;
};

// The same profile with equal samples added and unused records left out.
Profile Compact(const Profile& profile);

}  // namespace profrt::tools

#endif  // PROFRT_TOOLS_PROFILE_MERGE_H_
