#include "runtime/unwind/site_cache.h"

#include <sys/mman.h>

#include "runtime/base/syscall.h"

namespace profrt {

SiteCache* SiteCache::Create() {
  return static_cast<SiteCache*>(MapPages(sizeof(SiteCache), MAP_SHARED));
}

SiteCache::View::View(SiteCache& cache)
    : cache_(cache),
      mask_(((kFirstBuckets << (cache.doublings_.load(std::memory_order_relaxed) & 15)) - 1) %
            kMaxBuckets) {}

void SiteCache::View::Add(uint64_t key, uint64_t value) const {
  Bucket& bucket = BucketOf(key);
  Entry* place = nullptr;
  for (Entry& entry : bucket) {
    const uint64_t check = entry.check.load(std::memory_order_relaxed);
    const uint64_t present = check ^ entry.value.load(std::memory_order_relaxed);
    // An entry left here from before the cache grew is out of reach.
    if (check == 0 || present == key || &BucketOf(present) != &bucket) {
      place = &entry;
      break;
    }
  }
  if (place == nullptr) {
    const uint32_t evictions = ++cache_.evictions_;
    place = &bucket[evictions % bucket.size()];
    if (evictions == (mask_ + 1) / 2 && mask_ + 1 < kMaxBuckets) {
      cache_.evictions_ = 0;
      ++cache_.doublings_;
    }
  }
  place->check.store(key ^ value, std::memory_order_relaxed);
  place->value.store(value, std::memory_order_relaxed);
}

}  // namespace profrt
