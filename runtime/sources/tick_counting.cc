#include "runtime/sources/tick_counting.h"

#include <sys/resource.h>

#include "runtime/accounting/owed_time.h"
#include "runtime/base/syscall.h"
#include "runtime/format/cpu_reports.h"
#include "runtime/sources/sampling_timer.h"

namespace profrt {

void CountTicks(Thread& thread, bool is_wanted) {
  ThreadTimer& timer = SamplingTimer::Of(thread).timer();
  if (timer.counts_ticks() == is_wanted) return;
  timer.ChangeClock(
      WantedTimer(thread, is_wanted ? TimerSetting::kThreadTicks : TimerSetting::kThreadCpu));
}

[[gnu::hot]] void CompleteTick(Thread& thread, int64_t period_ns, CpuBalance::Tick& tick) {
  CpuBalance& balance = BalanceOf(thread);
  rusage usage;
  // A sandbox may have forbidden this since the timer was made.
  if (Syscall(SYS_getrusage, RUSAGE_THREAD, &usage) != 0) return CountTicks(thread, false);
  if (balance.since_ns() <= 0) return;
  tick.used_ns = balance.UsedSinceTick(format::UsedNs(usage), period_ns);
  tick.has_slept = balance.NoteSleeps(usage.ru_nvcsw);
}

}  // namespace profrt
