// All that differs in what profrt 0.1 wrote: its files, their exports, and `push`'s bookmarks.
#ifndef PROFRT_TOOLS_PROFILE_VERSION1_H_
#define PROFRT_TOOLS_PROFILE_VERSION1_H_

#include <array>
#include <cstdint>
#include <optional>
#include <span>

#include "runtime/format/layout.h"
#include "tools/profile/bookmark.h"

namespace profrt::tools::version1 {

// At the start of a file, and copied as it is into an export.
struct Header {
  uint64_t field_word;
  uint64_t magic;
  uint32_t version;
  format::Mode mode;
  uint64_t file_size;
  uint64_t run_token;
  uint64_t period_ns;
  uint64_t requested_period_ns;
  uint64_t start_time_ns;
  uint64_t inherited_filters;
  uint64_t fully_allocated;
  uint64_t real_cpu_ns;
  uint64_t processes;
  uint64_t threads;
  uint64_t filter_bytes;
  std::array<uint64_t, 7> step_samples;
  std::array<format::Loss, 5> losses;
  std::array<int64_t, 16> brief_pools_ns;
};

format::Header Upgrade(const Header& old);

// Its regions followed from the file's size. Those that it lacks are empty.
format::Layout LayoutOf(uint32_t file_size);

// Empty if `numbers` are cut short.
std::optional<Bookmark> ReadBookmark(std::span<const uint64_t> numbers);

}  // namespace profrt::tools::version1

#endif  // PROFRT_TOOLS_PROFILE_VERSION1_H_
