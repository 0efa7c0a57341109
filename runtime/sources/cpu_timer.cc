#include "runtime/sources/cpu_timer.h"

#include "runtime/arch/signal_frame.h"
#include "runtime/base/guard.h"
#include "runtime/base/placement.h"
#include "runtime/sources/perf_event.h"
#include "runtime/sources/sampling_timer.h"

namespace profrt {

[[gnu::hot]] format::FixedString KernelState(const ucontext_t& context) {
  if (!IsAfterFault(context))
    return WhatWasInterrupted(context) != Interrupted::kUserCode ? format::kSyscallText
                                                                 : format::kEmptyText;
  bool is_unsure = true;
  static_cast<void>(Guarded([&] { is_unsure = MayOnlySeemAfterFault(context); }));
  return is_unsure ? format::kEmptyText : format::kFaultText;
}

// Not in its header, where it could not be placed.
PROFRT_FORK_PATH void EventSource::Settle(Thread&) const {}

PROFRT_FORK_PATH void CpuTimerSource::Reset(Thread& thread) const {
  SamplingTimer::Of(thread).Reset(thread.tid);
}

PROFRT_FORK_PATH void CpuTimerSource::Arm(Thread& thread) const {
  SamplingTimer::Of(thread).Arm(thread, TimerSetting::kThreadCpu);
}

[[gnu::hot]] bool CpuTimerSource::Claims(Thread&, int, const siginfo_t& info) const {
  return SlotOfTimer(info).has_value();
}

[[gnu::hot]] void CpuTimerSource::Sample(const Session& session, Thread& thread,
                                         const siginfo_t& info, const ucontext_t& context) const {
  const ucontext_t& interrupted = signals::BelowUnstartedHandlers(context);
  // Signals wait for the end of a system call or a fault, however many ticks that takes.
  const bool is_from_kernel =
      IsAfterFault(interrupted) || WhatWasInterrupted(interrupted) != Interrupted::kUserCode;
  const int64_t reported_ns = (1 + int64_t{info.si_overrun}) * session.cpu_timer_period_ns();
  RecordAndAudit(session, thread, interrupted,
                 WeighTick(session, thread, reported_ns, is_from_kernel),
                 is_from_kernel ? KernelState(interrupted) : format::kEmptyText);
}

void CpuTimerSource::ChangePace(Thread& thread) const {
  SamplingTimer::Of(thread).timer().Restart(WantedTimer(thread, TimerSetting::kThreadCpu));
}

void CpuTimerSource::Retire(Thread& thread) const { SamplingTimer::Of(thread).timer().Retire(); }

}  // namespace profrt
