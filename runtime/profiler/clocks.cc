#include "runtime/profiler/clocks.h"

#include "runtime/clock/signal_quota.h"
#include "runtime/profiler/cpu_time.h"
#include "runtime/profiler/file_use.h"
#include "runtime/profiler/libc_threads.h"
#include "runtime/profiler/remainder.h"
#include "runtime/profiler/thread_life.h"
#include "runtime/profiler/unseen_threads.h"
#include "runtime/profiler/wall.h"
#include "runtime/signals/host_signals.h"

namespace profrt {
namespace {

// The upper half of a timer's si_value. The lower is the thread's slot.
constexpr uint64_t kTimerCookie = uint64_t{0x70726f66} << 32;

TimerSetting WantedSetting(Thread& thread, TimerSetting::Clock clock) {
  const SessionUse session;
  if (!session || process.is_confined) return {};
  return {signals::SamplingSignal(),
          clock,
          session->is_wall() ? session->tick_ns : session->timer_period_ns(),
          session->tick_ns,
          kTimerCookie | thread.slot,
          process.threads.size()};
}

void CountRefusal(Thread& thread, format::Refusal refusal, int error) {
  WithFile([&](const Session& session) {
    if (!thread.is_refused.exchange(true)) session.store.CountRefusal(refusal, error);
  });
}

[[gnu::hot]] void Sample(Thread& thread, const siginfo_t& info, const ucontext_t& context) {
  UseFile([&](const Session& session) {
    // Inline assembly may replace the handler of a fault, but few programs have any such.
    if (thread.samples % kSamplesPerCheck == 0 && !KeepGuardInPlace()) return;
    if (session.is_wall()) return TakeWallSample(session, thread, context);
    TakeCpuSample(session, thread, info, signals::BelowUnstartedHandlers(context));
    LookForUnseenThreads();
  });
}

}  // namespace

void ResetClocks(Thread& thread) {
  thread.timer.Reset(thread.tid);
  thread.fast_clock.Reset();
  thread.audit = {};
  thread.samples.store(0, std::memory_order_relaxed);
  thread.wall.counted_until_ns.store(0, std::memory_order_relaxed);
  thread.wall.skipped = 0;
  thread.wall.call = {};
  thread.wall.is_held.store(false, std::memory_order_relaxed);
  thread.wall.run_timer.Reset(thread.tid);
}

void FollowSession(Thread& thread) {
  thread.fast_clock.Close();
  TrackRemainder(thread, thread.tid, false);
  if (!process.is_profiling) thread.is_refused.store(false, std::memory_order_relaxed);
  if (process.is_confined) CountRefusal(thread, format::kSandboxRefused, EPERM);
  const bool is_wall = config.mode == format::Mode::kWall;
  const int error = thread.timer.Follow([&] {
    return WantedSetting(thread, is_wall ? TimerSetting::kElapsed : TimerSetting::kThreadCpu);
  });
  if (is_wall) {
    SetRunTimer(thread, false);
    JoinWallClock(thread);
  }
  // An adopted thread may have ended unseen.
  if (error != 0 && (error != EINVAL || !HasEnded(thread.tid)))
    CountRefusal(thread, format::kTimerRefused, error);
}

bool SetRunTimer(Thread& thread, bool is_wanted) {
  static_cast<void>(thread.wall.run_timer.Follow([&] {
    return is_wanted ? WantedSetting(thread, TimerSetting::kThreadCpu) : TimerSetting{};
  }));
  return thread.wall.run_timer.exists();
}

void FollowSessionInAllThreads() {
  process.threads.ForEach([](Thread& thread, pid_t) { FollowSession(thread); });
}

void FollowSessionInNewThreads() {
  process.threads.ForEach([](Thread& thread, pid_t) {
    if (!thread.fast_clock.is_open() || !process.is_profiling) FollowSession(thread);
  });
}

void RetireClocks(Thread& thread) {
  thread.timer.Retire();
  thread.wall.run_timer.Retire();
  thread.fast_clock.GiveUp();
}

void FollowSignalQuota() {
  ReadSignalQuota();
  if (!IsSignalQuotaSmall()) return;
  // Each is opened again if there is still room for its signals.
  process.threads.ForEach([](Thread& thread, pid_t) { thread.fast_clock.Close(); });
  while (!HasSignalsToSpare(process.threads.size(), 0) && SurrenderOneTimer()) {
  }
}

bool SurrenderOneTimer() {
  Thread* giver = nullptr;
  process.threads.ForEach([&](Thread& thread, pid_t) {
    if (giver == nullptr && &thread != current_thread && thread.timer.Surrender()) giver = &thread;
  });
  if (giver == nullptr && current_thread != nullptr && current_thread->timer.Surrender())
    giver = current_thread;
  if (giver == nullptr) return false;
  giver->fast_clock.Close();
  CountRefusal(*giver, format::kTimerRefused, EAGAIN);
  return true;
}

[[gnu::hot]] bool TakeSignal(int signo, const siginfo_t& info, ucontext_t& context) {
  Thread* thread = current_thread;
  if (signo == SIGIO) [[unlikely]]
    return TakeQueueOverflow(thread, info);
  const auto cookie = reinterpret_cast<uintptr_t>(info.si_value.sival_ptr);
  const bool is_timer = info.si_code == SI_TIMER && cookie >> 32 == kTimerCookie >> 32;
  if (!is_timer && (thread == nullptr || !thread->fast_clock.Sent(signo, info))) return false;
  if (thread == nullptr && is_timer) [[unlikely]]
    thread = BindAdoptedThread(static_cast<uint32_t>(cookie), context);
  // One that was on its way when we gave way may have come under the host's action. A window stays
  // open to samples where a sandbox forbids blocking them.
  if (thread == nullptr || signo != signals::SamplingSignal() || signals::FaultWindow::IsOpen())
    return true;

  process.session.store.Prefetch();
  const signals::FaultWindow window(context);
  if (config.mode == format::Mode::kWall) HideWallSignal(*thread, context);
  if (!window.is_safe()) return true;
  const auto sample = [&] { Sample(*thread, info, context); };
  signals::IsOnOurStack() ? sample() : signals::RunOnOurStack(sample);
  return true;
}

}  // namespace profrt
