#include "tools/profile/ring_copy.h"

#include <algorithm>

#include "runtime/format/rings.h"
#include "tools/profile/decode.h"

namespace profrt::tools {
namespace {

using format::RingEntry;
using format::ThinningOf;

constexpr uint64_t DivideUp(uint64_t number, uint64_t by) { return (number + by - 1) / by; }

// The number of the sample that an entry holds.
uint64_t NumberOf(size_t ring, uint64_t entry) {
  for (; ring != 0; --ring) entry = format::PickedEntry(ring, entry);
  return entry;
}

class RingCopier {
 public:
  RingCopier(const FileView& file, const format::Header& header)
      : file_(file),
        header_(header),
        rings_(file.layout().timeline),
        start_ns_(ClampTime(header.start_time_ns)),
        unit_(std::clamp<uint64_t>(format::AmountUnit(header.mode, header.period_ns), 1, 1 << 30)) {
  }

  RingCopy Copy(uint64_t first) && {
    copy_.latest_ns = start_ns_;
    CopyPauses();
    // No run takes so many, so anything more is a scribble.
    uint64_t end = std::min<uint64_t>(header_.timed_samples, uint64_t{1} << 60);
    if (rings_.capacity() == 0) return std::move(copy_);
    // Each ring serves from where it reaches back to, up to where the finer one took over.
    int64_t until_ns = kMaxTime;
    for (size_t ring = 0; ring < format::kRingCount && first < end; ++ring) {
      const size_t had = copy_.entries.size();
      end = CopyRing(ring, first, end);
      int64_t since_ns = end == 0 ? start_ns_ : until_ns;
      for (size_t i = had; i < copy_.entries.size(); ++i) {
        since_ns = std::min(since_ns, copy_.entries[i].timed.when.end_ns - 1);
      }
      if (ring != 0) {
        // What lies between two entries of different rings may be of the thinner one.
        const auto thinning = static_cast<uint32_t>(ThinningOf(ring));
        copy_.gaps.push_back({{since_ns, until_ns}, Gap::Kind::kThinned, thinning});
      }
      until_ns = since_ns;
    }
    if (first < end) copy_.gaps.push_back({{start_ns_, until_ns}, Gap::Kind::kUntimed});
    NoteRefusedPages();
    return std::move(copy_);
  }

 private:
  void CopyPauses() {
    const format::Extent pauses = file_.layout().pauses;
    const uint64_t count =
        std::min<uint64_t>(header_.pauses, pauses.size() / sizeof(format::Pause));
    for (uint64_t i = 0; i < count; ++i) {
      const auto pause = file_.Read<format::Pause>(pauses.begin + i * sizeof(format::Pause));
      copy_.gaps.push_back(
          {{ClampTime(pause.begin_ns), ClampTime(pause.end_ns)}, Gap::Kind::kPaused});
      copy_.latest_ns = std::max(copy_.latest_ns, copy_.gaps.back().span.end_ns);
    }
  }

  // Copies what `ring` has of the numbers from `first` to `end`. Returns where that begins.
  uint64_t CopyRing(size_t ring, uint64_t first, uint64_t end) {
    const size_t had = copy_.entries.size();
    const uint64_t thinning = ThinningOf(ring);
    const uint64_t oldest = std::max(first, OldestNumber(ring, header_.timed_samples));
    for (uint64_t entry = oldest / thinning; entry < DivideUp(end, thinning); ++entry) {
      const uint32_t offset = rings_.OffsetOf(ring, entry);
      if (offset + format::Rings::kEntrySize > header_.ring_reserved[ring]) continue;
      const std::optional<RingEntry> decoded =
          RingEntry::Decode(file_.Read<RingEntry::Words>(offset), unit_, rings_.LapOf(entry));
      const uint64_t number = NumberOf(ring, entry);
      if (decoded && number >= oldest && number < end) Add(number, *decoded, thinning);
    }
    // Writers have meanwhile overwritten the oldest, which the next ring must then stand for.
    const uint64_t reached = std::min(
        end,
        std::max(oldest, OldestNumber(ring, file_.Load(offsetof(format::Header, timed_samples)))));
    const auto added = copy_.entries.begin() + static_cast<ptrdiff_t>(had);
    copy_.entries.erase(
        added, std::partition_point(added, copy_.entries.end(),
                                    [&](const auto& entry) { return entry.number < reached; }));
    return reached;
  }

  // Rounded up, so that each entry of the next ring stands for all of its samples or for none.
  uint64_t OldestNumber(size_t ring, uint64_t timed_samples) const {
    const uint64_t entries = DivideUp(std::min(timed_samples, uint64_t{1} << 60), ThinningOf(ring));
    const uint64_t lost = entries - std::min<uint64_t>(entries, rings_.capacity());
    return DivideUp(lost, ThinningOf(1)) * ThinningOf(ring + 1);
  }

  void Add(uint64_t number, const RingEntry& entry, uint64_t thinning) {
    // Whatever a scribble says, sums must not overflow.
    if (entry.amount > (kMaxTotal - magnitude_) / thinning) return;
    magnitude_ += entry.amount * thinning;
    const auto amount = static_cast<int64_t>(entry.amount);
    const int64_t end_ns = ClampTime(start_ns_ + entry.time_ms * 1'000'000) + 1;
    const bool is_long = header_.mode != format::Mode::kFaults && entry.amount >= 2 * unit_;
    const Span when = {is_long ? std::max(end_ns - amount, start_ns_) : end_ns - 1, end_ns};
    copy_.entries.push_back(
        {number,
         entry.sample,
         {when, amount, entry.pid, entry.tid, static_cast<uint32_t>(thinning)}});
    copy_.latest_ns = std::max(copy_.latest_ns, end_ns);
  }

  // On a full disk, the finest ring ends where its pages do.
  void NoteRefusedPages() {
    const format::Extent ring = rings_.ExtentOf(0);
    const uint64_t wanted = std::min<uint64_t>(header_.timed_samples, rings_.capacity());
    if (header_.losses[format::kDiskRefused].count != 0 &&
        header_.ring_reserved[0] < ring.begin + wanted * format::Rings::kEntrySize) {
      const bool has_wrapped = header_.timed_samples > rings_.capacity();
      copy_.gaps.push_back(
          {{has_wrapped ? start_ns_ : copy_.latest_ns, kMaxTime}, Gap::Kind::kUntimed});
    }
  }

  const FileView& file_;
  const format::Header& header_;
  format::Rings rings_;
  int64_t start_ns_;
  uint64_t unit_;
  uint64_t magnitude_ = 0;
  RingCopy copy_;
};

}  // namespace

RingCopy CopyRings(const FileView& file, const format::Header& header, uint64_t first) {
  return RingCopier(file, header).Copy(first);
}

}  // namespace profrt::tools
