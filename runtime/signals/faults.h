// What the guard (runtime/base/guard.h) needs of signals. A fault is survived only if
//
//  - our handler is in front of the host's for SIGSEGV and SIGBUS (host_signals.h),
//  - neither is blocked, for the kernel then kills without asking: uWSGI's threads block both, and
//    so does any handler with a full mask, and
//  - no handler of the host's runs meanwhile, whose own faults would be taken for ours and which
//    could jump out of the guard.
//
// A fault window sees to the last two. It would let in a SIGSEGV or SIGBUS that was sent by `kill`
// and is pending, so such a one is put aside and sent again afterwards.
//
// Signal safety: everything here may be called in a handler or a fresh child.
#ifndef PROFRT_RUNTIME_SIGNALS_FAULTS_H_
#define PROFRT_RUNTIME_SIGNALS_FAULTS_H_

#include <ucontext.h>

#include <array>
#include <csignal>
#include <cstdint>

namespace profrt::signals {

class FaultWindow {
 public:
  // Does nothing within another window.
  FaultWindow();
  // For the sampling signal's handler, which has every other signal blocked already.
  explicit FaultWindow(const ucontext_t& interrupted);
  FaultWindow(const FaultWindow&) = delete;
  FaultWindow& operator=(const FaultWindow&) = delete;
  ~FaultWindow();

  // False if the host has blocked faults, and its sandbox forbids unblocking them.
  bool is_safe() const { return is_safe_; }

  // Whether the caller is within one.
  static bool IsOpen() { return open_window_ != nullptr; }

  // For the handler of SIGSEGV and SIGBUS: deals with one that the host is not to see now, and says
  // whether it was one.
  static bool Take(const siginfo_t& info, ucontext_t& context);

 private:
  static inline constinit thread_local FaultWindow* open_window_ = nullptr;

  bool is_outermost_;
  bool is_safe_ = true;
  bool restores_mask_ = false;
  std::array<bool, 2> has_sent_ = {};
  uint64_t mask_;
  std::array<siginfo_t, 2> sent_;
};

// Whether the signal comes again if its handler just returns.
bool WillRecur(const siginfo_t& info);

// Makes a signal that was delivered pending again, with its details. False if that was refused.
bool SendAgain(const siginfo_t& info);

}  // namespace profrt::signals

#endif  // PROFRT_RUNTIME_SIGNALS_FAULTS_H_
