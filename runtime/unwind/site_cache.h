// A lock-free cache from 64-bit keys to nonzero 64-bit values, which forgets rather than waits.
//
// Signal safety: every method may be called in a handler or a fresh child.
// Fork: the memory is shared with forked children. They start warm, warm each other, and copy no
// pages. Any of them could scribble on it, so a value must be safe to use even if wrong.
#ifndef PROFRT_RUNTIME_UNWIND_SITE_CACHE_H_
#define PROFRT_RUNTIME_UNWIND_SITE_CACHE_H_

#include <algorithm>
#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>

namespace profrt {

class SiteCache {
 public:
  // Null if there is no memory. Never freed.
  static SiteCache* Create();

  // A word for processes that share the cache to tell each other something.
  std::atomic<uint64_t>& forks_note() { return forks_note_; }

  // A snapshot of the cache's size, for one stack.
  class View {
   public:
    explicit View(SiteCache& cache)
        : cache_(&cache), buckets_(reinterpret_cast<std::byte*>(&cache.buckets_)) {
      const size_t wanted = kFirstBuckets
                            << (cache.doublings_.load(std::memory_order_relaxed) & 15);
      offset_mask_ = (std::min(wanted, kMaxBuckets) - 1) * sizeof(Bucket);
    }

    // 0 if there is none. Entries fill from the front, so the first pair nearly always has it.
    uint64_t Find(uint64_t key) const { return FindIn(BucketOf(key), key); }
    // Also looks where it would have been put before the cache last grew, and moves it from there.
    uint64_t FindOrRecover(uint64_t key) const;
    void Prefetch(uint64_t key) const { __builtin_prefetch(&BucketOf(key)); }
    void Add(uint64_t key, uint64_t value) const;

   private:
    struct Entry {
      // The key xor the value, so that halves from two writers match no key.
      std::atomic<uint64_t> check;
      std::atomic<uint64_t> value;
    };
    using Bucket = std::array<Entry, 4>;
    friend class SiteCache;

    // Which entry matches cannot be predicted, so this selects one. That either does can be, so a
    // walk goes on with the value while that is being checked.
    static uint64_t Pick(const Entry& first, const Entry& second, uint64_t key) {
      const uint64_t one = first.value.load(std::memory_order_relaxed);
      const uint64_t other = second.value.load(std::memory_order_relaxed);
      const uint64_t wanted_one = first.check.load(std::memory_order_relaxed) ^ key;
      const uint64_t wanted_other = second.check.load(std::memory_order_relaxed) ^ key;
      if (std::min(one ^ wanted_one, other ^ wanted_other) != 0) [[unlikely]]
        return 0;
      return __builtin_expect_with_probability(one == wanted_one, true, 0.5) ? one : other;
    }

    static uint64_t FindIn(const Bucket& bucket, uint64_t key) {
      const uint64_t found = Pick(bucket[0], bucket[1], key);
      if (found != 0) [[likely]]
        return found;
      return Pick(bucket[2], bucket[3], key);
    }

    Bucket& BucketOf(uint64_t key) const {
      return *reinterpret_cast<Bucket*>(buckets_ + (key >> 32 & offset_mask_));
    }

    SiteCache* cache_;
    std::byte* buckets_;
    uint64_t offset_mask_;
  };

  // Keys must be well mixed in their upper half. This makes one from an address, and never maps two
  // addresses to the same key.
  static uint64_t Key(uint64_t salt, uintptr_t address) {
    return (address + salt) * 0x9e3779b97f4a7c15;
  }

 private:
  // Most of a lookup's cost is the pages and lines that it touches, so the cache starts small.
  static constexpr size_t kFirstBuckets = 1 << 10;
  static constexpr size_t kMaxBuckets = 1 << 16;

  alignas(64) std::atomic<uint32_t> doublings_;
  std::atomic<uint32_t> evictions_;
  std::atomic<uint64_t> forks_note_;
  alignas(64) std::array<View::Bucket, kMaxBuckets> buckets_;
};

}  // namespace profrt

#endif  // PROFRT_RUNTIME_UNWIND_SITE_CACHE_H_
