// A frame's name lies five loads away from it, and few of those survive in the processor's caches
// from one sample to the next. Taking each step for all frames before the next lets the misses
// overlap.
//
// Signal safety: may be called in a handler, under the guard.
#ifndef PROFRT_RUNTIME_INTERPRETERS_RUBY_PREFETCH_H_
#define PROFRT_RUNTIME_INTERPRETERS_RUBY_PREFETCH_H_

#include "runtime/base/address_range.h"
#include "runtime/interpreters/ruby/heap.h"

namespace profrt::interpreters::ruby {

void PrefetchFrames(const Heap& heap, AddressRange frames);

}  // namespace profrt::interpreters::ruby

#endif  // PROFRT_RUNTIME_INTERPRETERS_RUBY_PREFETCH_H_
