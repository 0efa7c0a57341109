// A copy of a live file's rings (runtime/format/rings.h) and pauses.
#ifndef PROFRT_TOOLS_PROFILE_RING_COPY_H_
#define PROFRT_TOOLS_PROFILE_RING_COPY_H_

#include <cstdint>
#include <vector>

#include "tools/profile/file_view.h"
#include "tools/profile/timeline.h"

namespace profrt::tools {

struct RingCopy {
  struct Entry {
    uint64_t number;  // In the order in which the samples were taken.
    uint32_t sample;  // The offset of its counters in the file.
    TimedSample timed;
  };

  // Each sample is stood for once, by the finest ring that still reaches it.
  std::vector<Entry> entries;
  std::vector<Gap> gaps;  // Those that are pauses have ended.
  int64_t latest_ns = 0;  // Of all these.
};

// Copies the entries with numbers from `first` up to header.timed_samples. `header` is the file's.
RingCopy CopyRings(const FileView& file, const format::Header& header, uint64_t first);

}  // namespace profrt::tools

#endif  // PROFRT_TOOLS_PROFILE_RING_COPY_H_
