#include "runtime/unwind/site_cache.h"

#include <sys/mman.h>

#include "runtime/base/syscall.h"

namespace profrt {

SiteCache* SiteCache::Create() {
  return static_cast<SiteCache*>(MapPages(sizeof(SiteCache), MAP_SHARED));
}

[[gnu::hot]] uint64_t SiteCache::View::FindOrRecover(uint64_t key) const {
  if (const uint64_t found = Find(key); found != 0) return found;
  View smaller = *this;
  smaller.offset_mask_ = offset_mask_ >> 1 & -sizeof(Bucket);
  const bool has_grown = offset_mask_ >= kFirstBuckets * sizeof(Bucket);
  const uint64_t found = has_grown ? smaller.Find(key) : 0;
  if (found != 0) Add(key, found);
  return found;
}

[[gnu::hot]] void SiteCache::View::Add(uint64_t key, uint64_t value) const {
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
    const uint32_t evictions = ++cache_->evictions_;
    place = &bucket[evictions % bucket.size()];
    const size_t bucket_count = offset_mask_ / sizeof(Bucket) + 1;
    if (evictions == bucket_count / 2 && bucket_count < kMaxBuckets) {
      cache_->evictions_ = 0;
      ++cache_->doublings_;
    }
  }
  place->check.store(key ^ value, std::memory_order_relaxed);
  place->value.store(value, std::memory_order_relaxed);
}

}  // namespace profrt
