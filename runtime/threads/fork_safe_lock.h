// A lock that a child finds free, whoever held it at the fork.
//
// Signal safety: all but lock() may be called in a handler or a fresh child.
#ifndef PROFRT_RUNTIME_THREADS_FORK_SAFE_LOCK_H_
#define PROFRT_RUNTIME_THREADS_FORK_SAFE_LOCK_H_

#include <atomic>
#include <cstdint>

#include "runtime/base/syscall.h"
#include "runtime/threads/thread.h"

namespace profrt {

class ForkSafeLock {
 public:
  [[nodiscard]] bool try_lock() { return holder_.exchange(ForkEpoch()) != ForkEpoch(); }
  void lock() {
    while (!AwaitBriefly([this] { return try_lock(); })) {
    }
  }
  void unlock() { holder_ = 0; }

  bool is_held() const { return holder_ == ForkEpoch(); }

 private:
  std::atomic<uint32_t> holder_ = 0;
};

}  // namespace profrt

#endif  // PROFRT_RUNTIME_THREADS_FORK_SAFE_LOCK_H_
