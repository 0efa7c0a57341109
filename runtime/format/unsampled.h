// TRANSITIONAL: old spellings of fields of format::Header.
#ifndef PROFRT_RUNTIME_FORMAT_UNSAMPLED_H_
#define PROFRT_RUNTIME_FORMAT_UNSAMPLED_H_

#include <cstdint>

#include "runtime/format/layout.h"

namespace profrt::format {

constexpr uint64_t LauncherMark(uint64_t asked_path_hash) {
  return (asked_path_hash | 1) << 40 >> 4;
}
constexpr auto& Obstacles(auto& header) { return header.obstacles; }
constexpr auto& IoUringThreadsNs(auto& header) { return header.io_uring_threads_ns; }
constexpr auto& MissedThreadsNs(auto& header) { return header.missed_threads_ns; }

}  // namespace profrt::format

#endif  // PROFRT_RUNTIME_FORMAT_UNSAMPLED_H_
