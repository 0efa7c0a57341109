// Where older kernels, and gVisor, treat signals otherwise than today's Linux.
//
// None of this can be tried quickly: each is a race that takes many ticks to show. So it goes by
// the version that Linux writes into its vDSO, which costs no system call and, unlike uname's, is
// not imitated. A kernel that gives none is taken to have every one of them.
//
// Signal safety: the traits may be read in a handler or a fresh child.
#ifndef PROFRT_RUNTIME_SIGNALS_KERNEL_TRAITS_H_
#define PROFRT_RUNTIME_SIGNALS_KERNEL_TRAITS_H_

namespace profrt::signals {

struct KernelTraits {
  // A CPU timer signals from the tick's interrupt, and not on the way back to user code. So it can
  // fail a call that is about to wait.
  bool cpu_timers_cut_calls;
  // A fork starts over if a signal has come meanwhile, so one that outlasts our period never ends.
  bool signals_restart_forks;
  // An exec keeps a timer's pending signal, which then ends the new program.
  bool exec_keeps_timer_signals;
  // A handler's return installs its context's alternate stack, however invalid that is.
  bool takes_any_stack;
  // It rewrites the instructions that make system calls.
  bool patches_calls;
  // CPU clocks advance by whole ticks, so a thread may have used more time than has passed.
  bool counts_whole_ticks;
};
extern constinit KernelTraits kernel_traits;  // Set at the end of loading.

// In wall mode, whose signals cut calls on any kernel, the first trait is left out.
KernelTraits ReadKernelTraits(bool has_cpu_timers);

}  // namespace profrt::signals

#endif  // PROFRT_RUNTIME_SIGNALS_KERNEL_TRAITS_H_
