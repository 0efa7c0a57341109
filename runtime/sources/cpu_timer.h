// The source of CPU mode. Each thread has a timer on its own CPU clock, so no thread is favoured.
// The kernel looks at it on each tick, and a signal reports one period plus the timer's overruns.
// runtime/accounting/cpu_balance.h says what that weighs, and tick_counting.h what differs for a
// thread that works in bursts.
//
// Signal safety: every method may be called in a handler or a fresh child.
#ifndef PROFRT_RUNTIME_SOURCES_CPU_TIMER_H_
#define PROFRT_RUNTIME_SOURCES_CPU_TIMER_H_

#include "runtime/sources/event_source.h"

namespace profrt {

class CpuTimerSource final : public EventSource {
 public:
  void Reset(Thread& thread) const override;
  void Arm(Thread& thread) const override;
  bool Claims(Thread& thread, int signo, const siginfo_t& info) const override;
  void Sample(const Session& session, Thread& thread, const siginfo_t& info,
              const ucontext_t& context) const override;
  void ChangePace(Thread& thread) const override;
  void Retire(Thread& thread) const override;
};
inline constexpr CpuTimerSource kCpuTimerSource;

// What the kernel was doing for the thread at a tick: kSyscallText or kFaultText. It is kEmptyText
// for user code, and where the processor cannot tell.
format::FixedString KernelState(const ucontext_t& context);

}  // namespace profrt

#endif  // PROFRT_RUNTIME_SOURCES_CPU_TIMER_H_
