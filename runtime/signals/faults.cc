#include "runtime/signals/faults.h"

#include "runtime/base/guard.h"
#include "runtime/base/syscall.h"
#include "runtime/signals/host_signals.h"

namespace profrt::signals {
namespace {

// As the last sample found, under a sandbox that lets us neither see the mask nor change it.
constinit thread_local bool are_stuck_blocked = false;

bool SetMask(uint64_t mask) {
  return Syscall(SYS_rt_sigprocmask, SIG_SETMASK, &mask, nullptr, sizeof mask) == 0;
}

// Not sent, nor the kernel's notice of bad memory that nobody has touched.
bool IsFromInstruction(const siginfo_t& info) {
  return info.si_code > 0 && (info.si_signo != SIGBUS || info.si_code != BUS_MCEERR_AO);
}

}  // namespace

FaultWindow::FaultWindow() : is_outermost_(open_window_ == nullptr) {
  if (!is_outermost_) return;
  constexpr uint64_t kOthers = ~kFaults;
  restores_mask_ = Syscall(SYS_rt_sigprocmask, SIG_BLOCK, &kOthers, &mask_, sizeof mask_) == 0;
  open_window_ = this;
  is_safe_ = restores_mask_ ? (mask_ & kFaults) == 0 || SetMask(kOthers) : !are_stuck_blocked;
}

[[gnu::hot]] FaultWindow::FaultWindow(const ucontext_t& interrupted)
    : is_outermost_(open_window_ == nullptr) {
  if (is_outermost_) open_window_ = this;
  // A call such as ppoll that was cut short had a mask of its own, which the context does not show.
  const bool are_blocked = (libc::MaskOf(interrupted.uc_sigmask) & kFaults) != 0;
  if (are_blocked || WhatWasInterrupted(interrupted) == Interrupted::kFailedCall) {
    is_safe_ = SetMask(~kFaults) || !are_blocked;
    are_stuck_blocked = !is_safe_;
  }
}

[[gnu::hot]] FaultWindow::~FaultWindow() {
  if (!is_outermost_) return;
  std::atomic_signal_fence(std::memory_order_seq_cst);
  if (has_sent_[0] || has_sent_[1]) [[unlikely]] {
    SetMask(~uint64_t{0});
    for (size_t i = 0; i < sent_.size(); ++i) {
      if (has_sent_[i]) SendAgain(sent_[i]);
    }
  }
  open_window_ = nullptr;
  if (restores_mask_) SetMask(mask_);
}

bool FaultWindow::Take(const siginfo_t& info, ucontext_t& context) {
  if (open_window_ == nullptr) return false;
  if (IsFromInstruction(info)) return RecoverFromFault(info.si_addr, context);
  const size_t index = info.si_signo == SIGBUS ? 1 : 0;
  open_window_->sent_[index] = info;
  open_window_->has_sent_[index] = true;
  return true;
}

// With SI_KERNEL it may be that the kernel found no room for another signal's frame.
bool WillRecur(const siginfo_t& info) {
  return (Bit(info.si_signo) & kFaults) != 0 && IsFromInstruction(info) &&
         info.si_code != SI_KERNEL;
}

bool SendAgain(const siginfo_t& info) {
  // Only a thread that names itself may give a signal the details of another sender.
  const int64_t tid = Syscall(SYS_gettid);
  if (tid < 0) return false;
  if (info.si_code == SI_USER || info.si_code == SI_QUEUE) {
    return Syscall(SYS_rt_sigqueueinfo, tid, info.si_signo, &info) == 0;
  }
  return Syscall(SYS_rt_tgsigqueueinfo, Syscall(SYS_getpid), tid, info.si_signo, &info) == 0;
}

}  // namespace profrt::signals
