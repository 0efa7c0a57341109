// For the programs that tests profile: sets a signal's action behind the back of every hook.
#ifndef PROFRT_TESTING_SUPPORT_UNSEEN_ACTION_H_
#define PROFRT_TESTING_SUPPORT_UNSEEN_ACTION_H_

#include <sys/syscall.h>

#include <csignal>
#include <cstdint>

#include "testing/support/machine.h"

namespace profrt::testing {

// rt_sigaction's structure.
struct KernelAction {
  sighandler_t handler;
  uint64_t flags;
  void (*restorer)();
  uint64_t mask;
};

#if defined(__x86_64__)
inline constexpr int kHasRestorer = 0x04000000;
[[gnu::naked]] inline void ReturnFromSignal() { asm("movq $15, %rax; syscall"); }
#else
// The kernel has its own way back.
inline constexpr int kHasRestorer = 0;
inline void ReturnFromSignal() {}
#endif

// Either may be null.
inline void SwapActionUnseen(int signo, const KernelAction* action, KernelAction* old) {
  UnseenSyscall(SYS_rt_sigaction, signo, action, old, sizeof action->mask);
}

// Returns the action that the kernel had.
inline KernelAction SetActionUnseen(int signo, sighandler_t handler, uint32_t flags = 0) {
  const KernelAction action = {handler, flags | kHasRestorer, ReturnFromSignal, 0};
  KernelAction old = {};
  SwapActionUnseen(signo, &action, &old);
  return old;
}

}  // namespace profrt::testing

#endif  // PROFRT_TESTING_SUPPORT_UNSEEN_ACTION_H_
