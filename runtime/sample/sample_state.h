// What this folder keeps of a thread.
//
// Signal safety: everything here may be called in a handler or a fresh child.
#ifndef PROFRT_RUNTIME_SAMPLE_SAMPLE_STATE_H_
#define PROFRT_RUNTIME_SAMPLE_SAMPLE_STATE_H_

#include <atomic>
#include <cstdint>

#include "runtime/threads/thread.h"

namespace profrt {

// A string's id, remembered from one sample to the next.
struct RememberedString {
  uint64_t key;
  uint32_t id;
};

struct SampleState {
  static SampleState& Of(Thread& thread) { return thread.sample.As<SampleState>(); }

  std::atomic<uint32_t> samples;
  uint32_t last_depth;  // Of ThreadPages::last_stack; 0 while there is none.
  uint64_t last_salt;   // Of the generation that its ids belong to.
  uint64_t counted_in;  // The run token of the file whose thread count includes it.

  uint32_t renames;  // The process's count of them when the name was read.
  uint16_t samples_until_name;
  uint16_t last_state;  // A format::FixedString: that of the last sample.
  RememberedString title_string;
  RememberedString name_string;
};

}  // namespace profrt

#endif  // PROFRT_RUNTIME_SAMPLE_SAMPLE_STATE_H_
