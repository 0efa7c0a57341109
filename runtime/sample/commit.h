// The last step of a sample: finds or adds its record in the file, and counts it there.
//
// Signal safety: everything here may be called in a handler or a fresh child, within WithFile().
#ifndef PROFRT_RUNTIME_SAMPLE_COMMIT_H_
#define PROFRT_RUNTIME_SAMPLE_COMMIT_H_

#include <cstdint>
#include <span>

#include "absl/functional/function_ref.h"
#include "runtime/sample/annotate.h"
#include "runtime/store/generation.h"
#include "runtime/store/store.h"

namespace profrt {

// The place in the file that a sample was counted in.
struct SamplePlace {
  uint64_t salt = 0;  // Of its generation.
  uint32_t id = 0;    // 0 for the overflow sample.
  bool operator==(const SamplePlace&) const = default;
};

// The values of a sample that stands for so much time.
inline format::Counters ValuesOfTime(const Store& store, int64_t nanoseconds) {
  return {static_cast<uint64_t>((nanoseconds + store.period_ns() / 2) / store.period_ns()),
          static_cast<uint64_t>(nanoseconds)};
}

// Takes the most detailed record that exists or has room. `coarsen()` gives a stack to try in place
// of `stack`. `lost` is the detail that `stack` has given up already.
SamplePlace Commit(const Store& store, const Generation& generation, std::span<uint32_t> stack,
                   const SampleLabels& labels, absl::FunctionRef<std::span<uint32_t>()> coarsen,
                   format::Counters values, format::Step lost = format::kFullDetail);

// Counts more where an earlier sample was. False if that generation has ended.
[[nodiscard]] bool RepeatSample(const Store& store, SamplePlace place, format::Counters values,
                                Ids ids);

// How many samples this process has committed since the last call of the second.
uint64_t CommittedSamples();
void ClearCommittedSamples();

}  // namespace profrt

#endif  // PROFRT_RUNTIME_SAMPLE_COMMIT_H_
