// Puts samples on the file's timeline. runtime/format/rings.h gives the scheme.
//
// Signal safety: may be called in a handler or a fresh child.
#ifndef PROFRT_RUNTIME_STORE_TIMELINE_H_
#define PROFRT_RUNTIME_STORE_TIMELINE_H_

#include <sys/types.h>

#include <cstdint>

#include "runtime/store/generation.h"
#include "runtime/store/store.h"

namespace profrt {

// When a sample was taken, and of whom.
struct Occasion {
  int64_t time_ns = 0;  // By CLOCK_REALTIME or its coarse form.
  pid_t pid = 0;        // 0 if the sample is no one process's, or ids are not wanted.
  pid_t tid = 0;
};

// Starts fetching the place of the next sample's entry, which is seldom in any cache.
void PrefetchTimeline(const Store& store);

// Counts `sample` in `generation` and notes the occasion. Returns false if that could not be done,
// as for an id of 0; it has then gone to the overflow sample.
bool CountAt(const Store& store, const Generation& generation, uint32_t sample,
             format::Counters values, const Occasion& occasion);

}  // namespace profrt

#endif  // PROFRT_RUNTIME_STORE_TIMELINE_H_
