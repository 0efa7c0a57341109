// Callbacks to run in the child after a fork, in the order of their registration.
//
// Signal safety: every method may be called in a handler or a fresh child. Calls to Add() on one
// list must not overlap; a fork may interrupt one.
#ifndef PROFRT_RUNTIME_THREADS_CONSTRUCTORS_H_
#define PROFRT_RUNTIME_THREADS_CONSTRUCTORS_H_

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>
#include <cstddef>
#include <span>

namespace profrt {

struct Constructor {
  void (*run)(void* arg);
  void* arg;
  bool operator==(const Constructor&) const = default;
};

class Constructors {
 public:
  static constexpr size_t kCapacity = 1024;
  // Apart from the list, so that it can lie in pages that are touched only when used.
  using Storage = std::array<Constructor, kCapacity>;

  // Starts with `first`, which must last. `storage` is not touched until there is another.
  constexpr explicit Constructors(Storage* storage = nullptr,
                                  std::span<const Constructor> first = {})
      : storage_(storage), first_(first), size_(first.size()) {}

  // A repeat does nothing. Returns 0, or ENOSPC if the list is full.
  int Add(Constructor constructor) {
    const std::span<const Constructor> present = all();
    if (std::ranges::find(present, constructor) != present.end()) return 0;
    if (present.size() == kCapacity) return ENOSPC;
    if (present.size() == first_.size()) std::ranges::copy(first_, storage_->begin());
    (*storage_)[present.size()] = constructor;
    size_.store(present.size() + 1, std::memory_order_release);
    return 0;
  }

  std::span<const Constructor> all() const {
    const size_t size = size_.load(std::memory_order_acquire);
    return size == first_.size() ? first_ : std::span(storage_->data(), size);
  }

 private:
  Storage* storage_;
  std::span<const Constructor> first_;
  std::atomic<size_t> size_;
};

inline void Run(std::span<const Constructor> constructors) {
  for (const Constructor& constructor : constructors) constructor.run(constructor.arg);
}

}  // namespace profrt

#endif  // PROFRT_RUNTIME_THREADS_CONSTRUCTORS_H_
