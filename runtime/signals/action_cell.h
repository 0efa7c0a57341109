// Holds one action of the host's, for handlers to read while another thread replaces it.
//
// A signal may find half of one action and half of the next. So the handler's address shares a word
// with the flags that say how to call it, and that word is published last: a handler that wants the
// alternate stack never runs on the ordinary one, and sees all that its installer wrote before.
//
// Signal safety: every method may be called in a handler or a fresh child.
#ifndef PROFRT_RUNTIME_SIGNALS_ACTION_CELL_H_
#define PROFRT_RUNTIME_SIGNALS_ACTION_CELL_H_

#include <atomic>
#include <csignal>
#include <cstdint>

#include "runtime/arch/signal_frame.h"

namespace profrt::signals {

class ActionCell {
 public:
  void Store(const Action& action) {
    flags_.store(action.flags & ~kCallingFlags, std::memory_order_relaxed);
    restorer_.store(action.restorer, std::memory_order_relaxed);
    mask_.store(action.mask, std::memory_order_relaxed);
    call_.store(action.handler << 8 | (action.flags & kCallingFlags) >> kCallingShift,
                std::memory_order_release);
  }

  Action Load() const {
    const uint64_t call = call_.load(std::memory_order_acquire);
    return {static_cast<uintptr_t>(static_cast<int64_t>(call) >> 8),
            flags_.load(std::memory_order_relaxed) | (call << kCallingShift & kCallingFlags),
            restorer_.load(std::memory_order_relaxed), mask_.load(std::memory_order_relaxed)};
  }

 private:
  static constexpr int kCallingShift = 24;
  static constexpr uint64_t kCallingFlags = uint64_t{0xff} << kCallingShift;
  static_assert(((SA_ONSTACK | SA_RESTART | SA_NODEFER | SA_RESETHAND) & ~kCallingFlags) == 0);

  std::atomic<uint64_t> call_ = 0;
  std::atomic<uint64_t> flags_ = 0;
  std::atomic<uintptr_t> restorer_ = 0;
  std::atomic<uint64_t> mask_ = 0;
};

}  // namespace profrt::signals

#endif  // PROFRT_RUNTIME_SIGNALS_ACTION_CELL_H_
