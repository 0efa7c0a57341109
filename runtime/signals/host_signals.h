// What the host believes about signals.
//
// Take a server that blocks every signal and reads them from a signalfd. Had we sampled on one that
// it can name, we would have to pretend that it is blocked, and so emulate pending queues, sigwait
// and signalfd, which cannot be done exactly. So we sample on the signal that libc reserves for
// thread cancellation. No libc call can block, catch or wait for it, even one that goes round our
// hooks, and debuggers pass it in silence. Masks, pending sets and queues stay the kernel's own. A
// user may prefer another, which we leave to the host for good as soon as it blocks, handles,
// ignores or waits for it.
//
// What remains is small: the host's actions, whose handlers are reached through ProfrtSignalEntry,
// and whether a raw system call has blocked the reserved signal (see reserved_queue.h). SIGSEGV and
// SIGBUS always reach ProfrtSignalEntry, for the guard's sake (see faults.h).
//
// Signal safety: everything here may be called in a handler or a fresh child.
#ifndef PROFRT_RUNTIME_SIGNALS_HOST_SIGNALS_H_
#define PROFRT_RUNTIME_SIGNALS_HOST_SIGNALS_H_

#include <ucontext.h>

#include <atomic>
#include <csignal>
#include <cstdint>

#include "absl/functional/function_ref.h"
#include "runtime/arch/signal_frame.h"
#include "runtime/libc/signals.h"
#include "runtime/signals/action_mapping.h"

namespace profrt::signals {

// ---- For the profiler ----

struct Client {
  // Deals with a signal if it is ours, and says whether it was. For the sampling signal every
  // other but kFaults is blocked meanwhile.
  bool (*take)(int signo, const siginfo_t& info, ucontext_t& context);
  // Moves every thread's clock to SamplingSignal().
  void (*rearm)();
  // Called on the way to each handler of the host's, which may never return.
  void (*before_host_handler)() = nullptr;
};

// Called once, at load.
void Prefer(int signo, Client client);

// 0 during a pause.
int SamplingSignal();

// Stops every clock, for a moment in which our signal would not reach our handler.
void PauseSampling();
void ResumeSampling();
// A constructor for every child, in which the thread that paused does not exist.
void EndPausesInChild(void*);

// Has `signo` offered to the client first, for good. Returns 0 or an errno value.
[[nodiscard]] int Own(int signo);
[[nodiscard]] int OwnSamplingSignals();
bool IsOwned(int signo);

// For an owned signal.
bool HostHandles(int signo);

// Calls `install`, which has libc put its own handler on the reserved signal, and takes the signal
// back with no sample lost to that handler. That signal must be owned.
void LetLibcInstall(absl::FunctionRef<void()> install);

// Asks the kernel whether kFaults still reach us first, and sees to it if code that goes round the
// hooks has changed that. False if it has done so with too many different actions.
[[nodiscard]] bool ReclaimFaults();

// After glibc or the kernel may have replaced our actions without our hooks.
void ReclaimOwnedSignals();
// The same around a call that may never return, in which case an exiting thread finishes it.
void ExpectReclaim();
void FinishPendingReclaim();

// For a library that saves and restores the mask through libc, which drops its reserved signals.
void KeepMask(absl::FunctionRef<void()> work);

// Signals that this thread has had. A wait that only ours have cut short should be resumed.
struct Interruptions {
  uint32_t ours;         // Those that came during a system call.
  uint32_t ours_at_end;  // Those of them after which the call returned a result.
  uint32_t hosts;
  uintptr_t restart_pc;  // Of a call that ours has just made the kernel restart.
};
extern constinit thread_local Interruptions interruptions;

// ---- For the hooks ----

// The signals whose use by the host still matters.
extern constinit std::atomic<uint64_t> watched;
inline bool IsWatched(uint64_t mask) {
  return (mask & watched.load(std::memory_order_acquire)) != 0;
}

// Call before the host blocks or waits for any signal in `mask`, if IsWatched(mask).
void LeaveToHost(uint64_t mask);

// Whether the host believes that this thread blocks the reserved signal.
extern constinit thread_local bool blocks_reserved;

// Call after the kernel has taken a change of mask from which the reserved signal was left out.
// `wanted` and `old` are the host's, and either may be null.
void NoteMaskChange(int how, const uint64_t* wanted, uint64_t* old);

// rt_sigaction. Returns 0 or an errno value.
int KernelAction(int signo, const Action* wanted, Action* old);

// Swaps a real action, keeping the table of the host's in step.
class ActionSwap {
 public:
  // Inlined, because every frame that spans a system call costs a mispredicted return.
  template <typename Install>
  [[gnu::always_inline]] static int Run(int signo, const Action* wanted, Action* old,
                                        const Install& install) {
    // The table comes first, as a signal may come at once.
    const ActionSwap swap(signo, wanted);
    const Action* const real = wanted != nullptr ? &swap.real_ : nullptr;
    // `install` may be a sanitizer's, which would put its own handler in front of our samples.
    const int error = swap.is_for_samples_ ? KernelAction(signo, real, old) : install(real, old);
    swap.Finish(error, old);
    return error;
  }

 private:
  ActionSwap(int signo, const Action* wanted);
  void Finish(int error, Action* old) const;

  int signo_;
  Action before_;
  Action real_;
  bool is_remembered_;
  bool is_for_samples_;
};

// sigaction, as the host believes it to be. `install(wanted, old)` is the real one; both return 0
// or an errno value.
template <typename Install>
[[gnu::always_inline]] inline int ChangeHostAction(int signo, const Action* wanted, Action* old,
                                                   const Install& install) {
  if (signo < 1 || signo > kLastSignal) return install(wanted, old);
  if (wanted != nullptr && wanted->handler != kDefault) {
    // A handler that is given its context may block any signal by editing it.
    const uint64_t blocked = (wanted->flags & SA_SIGINFO) != 0 ? ~uint64_t{0} : wanted->mask;
    const uint64_t used = Bit(signo) | (wanted->handler != kIgnore ? blocked : 0);
    if (IsWatched(used)) LeaveToHost(used);
  }
  return ActionSwap::Run(signo, wanted, old, install);
}

// The host's action that a real one stands for.
Action BelievedAction(int signo, const Action& real);

// Around an exec: makes what the new program inherits match what the host believes.
void RevealToExec();
void Conceal();  // If it fails.
void RevealToExecInVfork();

// The same for a spawn, whose child takes the real mask and actions. Conceal() follows.
void RevealToSpawn();
// Before a child that shares our memory uses its mask, which is the real one from then on.
void RevealMaskInVfork();

}  // namespace profrt::signals

#endif  // PROFRT_RUNTIME_SIGNALS_HOST_SIGNALS_H_
