#include "runtime/clock/thread_timer.h"

#include <cerrno>
#include <csignal>

#include "runtime/base/hash.h"
#include "runtime/base/placement.h"
#include "runtime/base/syscall.h"
#include "runtime/clock/signal_quota.h"
#include "runtime/libc/signals.h"

namespace profrt {
namespace {

// Returns the timer's id, or a negated errno value.
[[gnu::always_inline]] inline int32_t Create(pid_t tid, const TimerSetting& setting) {
  // A timer that can never be deleted would outlive its thread.
  if (!IsAllowed(SYS_timer_delete, 0)) return -EPERM;
  if (!HasSignalsToSpare(setting.threads, 1)) return -EAGAIN;
  sigevent event = {};
  libc::AimAtThread(event, tid);
  event.sigev_signo = setting.signo;
  event.sigev_value.sival_ptr = reinterpret_cast<void*>(setting.cookie);
  const clockid_t clock = setting.clock == TimerSetting::kElapsed     ? CLOCK_MONOTONIC
                          : setting.clock == TimerSetting::kThreadCpu ? ThreadCpuClock(tid)
                                                                      : ThreadTickClock(tid);
  int32_t id = 0;
  const int error = ErrorOf(Syscall(SYS_timer_create, clock, &event, &id));
  return error != 0 ? -error : id;
}

// The kernel sees a CPU timer expire only on a tick. Expiring just after a whole number of ticks,
// chosen evenly from those in a period, gives a thread far shorter than a tick its fair chance.
int64_t FirstCpuExpiry(const TimerSetting& setting) {
  if (setting.period_ns <= setting.tick_ns) return 1;
  const auto phase = static_cast<int64_t>(Mix(0, ReadClock(CLOCK_MONOTONIC)) % setting.period_ns);
  return phase - phase % setting.tick_ns + 1;
}

PROFRT_FORK_PATH int Arm(int32_t id, const TimerSetting& setting, int64_t delay_ns = 0) {
  if (setting.clock == TimerSetting::kElapsed) return IsAllowed(SYS_timer_settime, id) ? 0 : EPERM;
  const itimerspec times = {ToTimespec(setting.period_ns),
                            ToTimespec(delay_ns + FirstCpuExpiry(setting))};
  return ErrorOf(Syscall(SYS_timer_settime, id, 0, &times, nullptr));
}

}  // namespace

PROFRT_FORK_PATH void ThreadTimer::Reset(pid_t tid) {
  state_ = State{0, static_cast<uint32_t>(tid), 0, 0, 0};
}

PROFRT_FORK_PATH void ThreadTimer::Delete(State state) {
  constexpr itimerspec kNever = {};
  // A sandbox may have forbidden the first since.
  if (state.has_timer != 0 && Syscall(SYS_timer_delete, state.id) != 0)
    Syscall(SYS_timer_settime, state.id, 0, &kNever, nullptr);
}

void ThreadTimer::Retire() { Delete(state_.exchange(State{})); }

bool ThreadTimer::Rearm(int64_t first_ns, int64_t interval_ns) {
  const State state = state_;
  const itimerspec times = {ToTimespec(interval_ns), ToTimespec(first_ns)};
  return state.has_timer != 0 &&
         Syscall(SYS_timer_settime, state.id, TIMER_ABSTIME, &times, nullptr) == 0;
}

bool ThreadTimer::Restart(const TimerSetting& setting, int64_t delay_ns) {
  const State state = state_;
  return state.has_timer != 0 && state.signo == setting.signo &&
         Arm(state.id, setting, delay_ns) == 0;
}

void ThreadTimer::ChangeClock(const TimerSetting& setting) {
  const State old = state_;
  if (old.has_timer == 0 || old.signo != setting.signo || !IsAllowed(SYS_timer_settime, old.id))
    return;
  // For a moment there are two, and the host may need that signal.
  if (!IsSignalQuotaAmple(setting.threads)) return;
  int error = 0;
  if (const int32_t id = Create(old.tid, setting); id >= 0) Install(old, setting, id, error);
}

bool ThreadTimer::Surrender() {
  State old = state_;
  if (old.has_timer == 0 || !state_.compare_exchange_strong(old, {0, old.tid, old.signo, 0, 0}))
    return false;
  Delete(old);
  return true;
}

PROFRT_FORK_PATH void ThreadTimer::Replace(State old, const TimerSetting& setting, int& error) {
  Install(old, setting, setting.signo != 0 ? Create(old.tid, setting) : 0, error);
}

PROFRT_FORK_PATH void ThreadTimer::Install(State old, const TimerSetting& setting, int32_t id,
                                           int& error) {
  const State next = {id, old.tid, static_cast<uint32_t>(setting.signo),
                      setting.signo != 0 && id >= 0, setting.clock == TimerSetting::kThreadTicks};
  // Arming comes last, so a timer that loses the race never fires.
  if (!state_.compare_exchange_strong(old, next)) return Delete(next);
  Delete(old);
  error = next.has_timer != 0 ? Arm(id, setting) : -id;
}

int64_t KernelTickNs() {
  timespec tick = {0, kNanosPerSecond / 250};
  Syscall(SYS_clock_getres, CLOCK_MONOTONIC_COARSE, &tick);
  return ToNanos(tick);
}

}  // namespace profrt
