#include "runtime/signals/held_samples.h"

#include <pthread.h>

#include <utility>

#include "runtime/base/syscall.h"
#include "runtime/signals/host_signals.h"

namespace profrt::signals {
namespace {

constinit thread_local uint64_t held = 0;

bool CanBeCancelledAnywhere() {
  int type = PTHREAD_CANCEL_DEFERRED;
  pthread_setcanceltype(PTHREAD_CANCEL_DEFERRED, &type);
  if (type != PTHREAD_CANCEL_DEFERRED) pthread_setcanceltype(type, nullptr);
  return type != PTHREAD_CANCEL_DEFERRED;
}

}  // namespace

HeldSamples::HeldSamples() {
  const int signo = SamplingSignal();
  if (signo == 0 || !IsOwned(signo) || held != 0 || CanBeCancelledAnywhere() ||
      !IsAllowed(SYS_rt_sigprocmask, SIG_UNBLOCK, &held, nullptr, sizeof held)) {
    return;
  }
  const uint64_t ours = Bit(signo);
  uint64_t old = ours;
  Syscall(SYS_rt_sigprocmask, SIG_BLOCK, &ours, &old, sizeof ours);
  held = ours & ~old;
}

void HeldSamples::Release() {
  if (held == 0) return;
  const uint64_t ours = std::exchange(held, 0);
  Syscall(SYS_rt_sigprocmask, SIG_UNBLOCK, &ours, nullptr, sizeof ours);
}

void HeldSamples::ReleaseForHandler(ucontext_t* interrupted) {
  if (held == 0) return;
  if (interrupted != nullptr)
    libc::SetMask(interrupted->uc_sigmask, libc::MaskOf(interrupted->uc_sigmask) & ~held);
  Release();
}

}  // namespace profrt::signals
