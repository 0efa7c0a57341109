#include "runtime/store/timeline.h"

#include <algorithm>

#include "runtime/format/rings.h"
#include "runtime/store/shared_file.h"

namespace profrt {
namespace {

[[gnu::hot]] void AddToRings(const Store& store, const Generation& generation, uint32_t sample,
                             uint64_t amount, const Occasion& occasion) {
  if (amount == 0) return;
  format::Header& header = store.header();
  uint64_t number = Shared(header.timed_samples)++;
  // A clock that was set back may be before the start.
  const auto elapsed_ns = static_cast<int64_t>(occasion.time_ns - Shared(header.start_time_ns));
  // A reader takes the entry for one of the generation that had the bank when the number was drawn.
  const format::RingEntry entry = {
      static_cast<uint64_t>(std::max<int64_t>(elapsed_ns, 0)) / 1'000'000, amount,
      generation.HasItsBank() ? sample : 0, static_cast<uint32_t>(occasion.pid),
      static_cast<uint32_t>(occasion.tid)};
  const uint64_t unit = format::AmountUnit(store.mode(), store.period_ns());
  const format::Rings rings(store.layout().timeline);
  uint8_t* const file = store.mapping().data();
  const auto has_room = [&](size_t ring, uint32_t offset) {
    return ReservePages(file, rings.ExtentOf(ring), header.ring_reserved[ring],
                        offset + format::Rings::kEntrySize);
  };
  const bool is_first = number == 0;
  for (size_t ring = 0;;) {
    const uint32_t offset = rings.OffsetOf(ring, number);
    if (has_room(ring, offset)) {
      const format::RingEntry::Words words = entry.Encode(unit, rings.LapOf(number));
      auto* const slot = reinterpret_cast<uint64_t*>(file + offset);
      Shared(slot[0]).store(words[0], std::memory_order_release);
      Shared(slot[1]).store(words[1], std::memory_order_release);
    }
    const uint64_t thinner = number >> format::kThinningBits;
    if (++ring == format::kRingCount || format::PickedEntry(ring, thinner) != number) break;
    number = thinner;
  }
  // A run's first sample is slow anyway, and can spare three later ones a new page.
  for (size_t ring = 1; is_first && ring < format::kRingCount; ++ring)
    has_room(ring, rings.OffsetOf(ring, 0));
}

}  // namespace

[[gnu::hot]] void PrefetchTimeline(const Store& store) {
  const uint64_t number = Shared(store.header().timed_samples).load(std::memory_order_relaxed);
  __builtin_prefetch(
      store.mapping().data() + format::Rings(store.layout().timeline).OffsetOf(0, number), 1);
}

[[gnu::hot]] bool CountAt(const Store& store, const Generation& generation, uint32_t sample,
                          format::Counters values, const Occasion& occasion) {
  // Counted first, so that a reader who copies the rings first finds the sample of every entry.
  if (generation.Count(sample, values.count, values.amount)) [[likely]] {
    AddToRings(store, generation, sample, values.amount, occasion);
    return true;
  }
  const Generation current = store.Current();
  current.CountOverflow(values.count, values.amount);
  AddToRings(store, current, current.overflow_sample(), values.amount, occasion);
  return false;
}

}  // namespace profrt
