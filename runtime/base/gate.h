// Lets handlers use something that an ordinary thread may take away. Users never wait.
//
// Signal safety: all but Close() may be called in a handler or a fresh child.
#ifndef PROFRT_RUNTIME_BASE_GATE_H_
#define PROFRT_RUNTIME_BASE_GATE_H_

#include <atomic>

#include "runtime/base/syscall.h"

namespace profrt {

class Gate {
 public:
  // On success, call Leave() when done.
  [[nodiscard]] bool TryEnter() {
    ++users_;
    if (closers_ <= 0) return true;
    Leave();
    return false;
  }
  void Leave() { --users_; }

  // Turns new users away until Reopen(), and waits for the present ones. False if one never left.
  bool Close() {
    ++closers_;
    return AwaitBriefly([this] { return users_ <= 0; });
  }
  void Reopen() {
    // Already 0 in a child that was forked since Close().
    if (closers_ > 0) --closers_;
  }

  // The threads that were here do not exist in a child.
  void ResetInChild() {
    // Reading first spares the child a copy of the page.
    if (users_ != 0) users_ = 0;
    if (closers_ != 0) closers_ = 0;
  }

 private:
  std::atomic<int> users_ = 0;
  std::atomic<int> closers_ = 0;
};

}  // namespace profrt

#endif  // PROFRT_RUNTIME_BASE_GATE_H_
