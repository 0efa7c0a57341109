// A thread-local pointer that the interpreter does not export. It is found once, by what it points
// to, among the few words of the module's block. It lies at the same offset in every thread's.
//
// Signal safety: may be called in a handler, under the guard, by several threads at once.
#ifndef PROFRT_RUNTIME_INTERPRETERS_SEARCH_THREAD_LOCAL_WORD_H_
#define PROFRT_RUNTIME_INTERPRETERS_SEARCH_THREAD_LOCAL_WORD_H_

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>

#include "runtime/base/guard.h"
#include "runtime/interpreters/language.h"

namespace profrt::interpreters {

class ThreadLocalWord {
 public:
  void Forget() { offset_.store(kUnknown, std::memory_order_relaxed); }

  // Its value in a thread's `block`, or 0 unless `is_wanted` accepts that. `is_wanted` may fault.
  template <typename Predicate>
  uintptr_t Read(AddressRange block, const Predicate& is_wanted) {
    const size_t size = block.end - block.begin;
    const size_t known = offset_.load(std::memory_order_relaxed);
    if (known != kUnknown) [[likely]]
      return known < size ? WordIf(block.begin + known, is_wanted) : 0;
    for (size_t at = 0; at + sizeof(uintptr_t) <= std::min(size, kMaxSearched);
         at += sizeof(uintptr_t)) {
      if (const uintptr_t word = WordIf(block.begin + at, is_wanted); word != 0) {
        offset_.store(at, std::memory_order_relaxed);
        return word;
      }
    }
    return 0;
  }

 private:
  static constexpr size_t kUnknown = SIZE_MAX;
  static constexpr size_t kMaxSearched = 4096;

  // A thread that has left the interpreter may still point to its freed state.
  template <typename Predicate>
  static uintptr_t WordIf(uintptr_t address, const Predicate& is_wanted) {
    uintptr_t wanted = 0;
    const bool is_readable = Guarded([&]() __attribute__((hot)) {
      const uintptr_t word = Load(address);
      if (IsPlausiblePointer(word) && is_wanted(word)) wanted = word;
    });
    return is_readable ? wanted : 0;
  }

  std::atomic<size_t> offset_ = kUnknown;
};

}  // namespace profrt::interpreters

#endif  // PROFRT_RUNTIME_INTERPRETERS_SEARCH_THREAD_LOCAL_WORD_H_
