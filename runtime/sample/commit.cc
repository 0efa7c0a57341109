#include "runtime/sample/commit.h"

#include <algorithm>
#include <array>
#include <atomic>

#include "runtime/base/placement.h"
#include "runtime/clock/vdso_clock.h"
#include "runtime/format/thresholds.h"
#include "runtime/settings/own_config.h"
#include "runtime/store/timeline.h"

namespace profrt {
namespace {

PROFRT_CHILD_PAGE alignas(64) constinit std::atomic<uint64_t> committed_samples = 0;

struct Placement {
  uint32_t id;
  format::Step step;
};

Placement Place(const Generation& generation, std::span<uint32_t> stack, const SampleLabels& labels,
                absl::FunctionRef<std::span<uint32_t>()> coarsen) {
  for (const SampleLabels::Choice& choice : labels.choices()) {
    const uint32_t id = generation.InternSample(stack, choice.labels, choice.percent);
    if (id != 0) return {id, choice.step};
  }
  const std::span<const Label> fewest = labels.choices().back().labels;
  stack = coarsen();
  if (stack[0] == 0) return {0, format::kOverflowed};
  const uint32_t id = generation.InternSample(stack, fewest, format::room_for::kCallers);
  if (id != 0) return {id, format::kLeafRounded};
  const std::array<uint32_t, 2> alone = {stack[0], format::kOverflow};
  return {generation.InternSample(alone, fewest, format::room_for::kAnything), format::kLeafAlone};
}

[[gnu::hot]] Occasion Now(Ids ids) {
  if (!config.has_ids) ids = {};
  return {TimeOfDayNs(), ids.pid, ids.tid};
}

}  // namespace

[[gnu::hot]] SamplePlace Commit(const Store& store, const Generation& generation,
                                std::span<uint32_t> stack, const SampleLabels& labels,
                                absl::FunctionRef<std::span<uint32_t>()> coarsen,
                                format::Counters values, format::Step lost) {
  Placement placement = Place(generation, stack, labels, coarsen);
  placement.step = std::max(placement.step, lost);
  if (!CountAt(store, generation, placement.id, values, Now(labels.ids()))) [[unlikely]] {
    placement = {0, format::kOverflowed};
  }
  if (placement.step != format::kFullDetail)
    Shared(store.header().step_samples[placement.step]) += values.count;
  committed_samples.fetch_add(values.count, std::memory_order_relaxed);
  return {generation.salt(), placement.id};
}

bool RepeatSample(const Store& store, SamplePlace place, format::Counters values, Ids ids) {
  const Generation generation = store.Current();
  if (generation.salt() != place.salt) return false;
  CountAt(store, generation, place.id, values, Now(ids));
  return true;
}

uint64_t CommittedSamples() { return committed_samples; }
void ClearCommittedSamples() { committed_samples = 0; }

}  // namespace profrt
