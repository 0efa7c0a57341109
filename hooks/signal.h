// What the signal hooks share with the other hooks that take a set of signals.
//
// Signal safety: may be called in a handler or a fresh child.
#ifndef PROFRT_HOOKS_SIGNAL_H_
#define PROFRT_HOOKS_SIGNAL_H_

#include <csignal>
#include <cstdint>

#include "hooks/readable.h"
#include "runtime/lifecycle/fork.h"
#include "runtime/signals/host_signals.h"

namespace profrt::hooks {

// Call before the host blocks or waits for these.
inline void UseSignals(uint64_t mask) {
  if (signals::IsWatched(mask) && !IsInVfork()) [[unlikely]]
    signals::LeaveToHost(mask);
}
inline void UseSignals(const sigset_t* set) {
  if (set != nullptr && signals::IsWatched(~uint64_t{0})) UseSignals(libc::MaskOf(*set));
}

// A set for the kernel, with none of our signals in it. It is `set` itself or `copy`.
inline const sigset_t* WithoutOurs(const sigset_t* set, sigset_t& copy) {
  if (set == nullptr || IsBad<uint64_t>(SyscallArg(set))) return set;
  UseSignals(set);
  // Only a set filled without libc has this one.
  if ((libc::MaskOf(*set) & signals::Bit(signals::kReserved)) == 0) return set;
  copy = {{libc::MaskOf(*set) & ~signals::Bit(signals::kReserved)}};
  return &copy;
}

// sigaction and sigaltstack as the host believes them to be. They return 0 or an errno value.
template <typename Install>
[[gnu::always_inline]] inline int ChangeAction(int signo, const signals::Action* wanted,
                                               signals::Action* old, const Install& install) {
  if (!IsInVfork()) [[likely]]
    return signals::ChangeHostAction(signo, wanted, old, install);
  // This child shares our memory, so must change none of it.
  const int error = install(wanted, old);
  if (error == 0 && old != nullptr) *old = signals::BelievedAction(signo, *old);
  return error;
}
int ChangeStack(const stack_t* wanted, stack_t* old);

}  // namespace profrt::hooks

#endif  // PROFRT_HOOKS_SIGNAL_H_
