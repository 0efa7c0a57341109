// Keeps apart the threads that spawn a program with our descriptor and those that spawn one
// without. Whether it is inherited is one flag for the whole process. Any number of one side go on
// together.
//
// Signal safety: may be called in a handler or a fresh child, and waits a second at most.
#ifndef PROFRT_RUNTIME_EXEC_SPAWN_TURN_H_
#define PROFRT_RUNTIME_EXEC_SPAWN_TURN_H_

#include <atomic>
#include <cstdint>
#include <utility>

#include "runtime/base/syscall.h"
#include "runtime/threads/thread.h"

namespace profrt {

class SpawnTurn {
 public:
  enum Side : int32_t { kPasses = 1, kWithholds = -1 };

  // A spawn can hang in opening a pipe for its child, so the wait is bounded.
  explicit SpawnTurn(Side side) : side_(side) {
    is_held_ = AwaitBriefly([&] {
      Holders old = holders_;
      const int32_t count = old.fork_epoch == fork_epoch_ ? old.count : 0;
      return count * side >= 0 &&
             holders_.compare_exchange_strong(old, {fork_epoch_, count + side});
    });
  }
  SpawnTurn(const SpawnTurn&) = delete;
  SpawnTurn& operator=(const SpawnTurn&) = delete;
  ~SpawnTurn() { EndAndIfLast(nullptr); }

  bool is_held() const { return is_held_; }

  // If no other thread passes the descriptor, calls `restore` before one can start to.
  void EndAndIfLast(void (*restore)()) {
    if (!std::exchange(is_held_, false)) return;
    for (Holders old = holders_; old.fork_epoch == fork_epoch_;) {
      const bool restores = restore != nullptr && old.count == kPasses;
      const Holders next = {fork_epoch_, restores ? kWithholds : old.count - side_};
      if (!holders_.compare_exchange_weak(old, next)) continue;
      if (!restores) return;
      std::exchange(restore, nullptr)();
      side_ = kWithholds;
      old = next;
    }
  }

 private:
  struct alignas(8) Holders {
    uint32_t fork_epoch;  // Those of a parent do not count in a forked child.
    int32_t count;        // Its sign is their side.
  };
  static inline constinit std::atomic<Holders> holders_ = Holders{0, 0};

  Side side_;
  uint32_t fork_epoch_ = ForkEpoch();
  bool is_held_ = false;
};

}  // namespace profrt

#endif  // PROFRT_RUNTIME_EXEC_SPAWN_TURN_H_
