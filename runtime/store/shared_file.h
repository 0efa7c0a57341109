// What every writer of the mapped file needs. `file` is where it is mapped.
//
// Signal safety: everything here may be called in a handler or a fresh child.
#ifndef PROFRT_RUNTIME_STORE_SHARED_FILE_H_
#define PROFRT_RUNTIME_STORE_SHARED_FILE_H_

#include <atomic>
#include <cstdint>

#include "runtime/format/layout.h"

namespace profrt {

// Far more than honest contention needs; the bound is against a process that scribbles.
inline constexpr int kMaxAttempts = 1000;

template <typename T>
std::atomic_ref<T> Shared(T& value) {
  return std::atomic_ref<T>(value);
}

void CountRefusal(uint8_t* file, format::Refusal refusal, int error);

// A write to a page that the file system has no room for raises SIGBUS, whereas asking first fails
// cleanly. This makes the pages of `extent` exist up to `end`, and counts a refusal if it cannot.
// `reserved`, in the file, is how far they are known to exist.
[[nodiscard]] bool ReservePages(uint8_t* file, format::Extent extent, uint32_t& reserved,
                                uint32_t end);

}  // namespace profrt

#endif  // PROFRT_RUNTIME_STORE_SHARED_FILE_H_
