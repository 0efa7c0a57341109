#include "runtime/profiler/clocks.h"

#include "runtime/profiler/remainder.h"
#include "runtime/profiler/sampler.h"
#include "runtime/profiler/thread_life.h"
#include "runtime/profiler/unseen_threads.h"
#include "runtime/profiler/wall.h"
#include "runtime/signals/host_signals.h"
#include "runtime/signals/stacks.h"

namespace profrt {
namespace {

// The upper half of a timer's si_value. The lower is the thread's slot.
constexpr uint64_t kTimerCookie = uint64_t{0x70726f66} << 32;

TimerSetting WantedSetting(Thread& thread) {
  const SessionUse session;
  if (!session || process.is_confined) return {};
  if (session->is_wall() && process.elected != &thread) return {};
  const int64_t period_ns = session->is_fast() ? session->tick_ns : session->store.period_ns();
  return {signals::SamplingSignal(),
          session->is_wall() ? TimerSetting::kElapsed : TimerSetting::kThreadCpu,
          period_ns,
          session->tick_ns,
          session->wall_phase_ns,
          kTimerCookie | thread.slot};
}

void CountRefusal(Thread& thread, format::Refusal refusal, int error) {
  const SessionUse session;
  if (session && !thread.is_refused.exchange(true)) session->store.CountRefusal(refusal, error);
}

// The time that a tick of the CPU timer stands for, at a rate above the tick's.
int64_t OnFastTick(const Session& session, Thread& thread, const siginfo_t& info,
                   const ucontext_t& context) {
  FastClock& clock = thread.fast_clock;
  const int64_t period_ns = session.store.period_ns();
  if (clock.is_open()) {
    const bool is_leaving_kernel =
        signals::WhatWasInterrupted(context) != signals::Interrupted::kUserCode;
    return clock.TakeOnTick(period_ns, session.tick_ns, is_leaving_kernel);
  }
  const int64_t ticks_ns = (1 + int64_t{info.si_overrun}) * session.tick_ns;
  if (clock.has_given_up()) return ticks_ns;
  // The ticks counted so far reach past the present, by half a tick on average. Counting that time
  // again would overstate brief threads.
  const int error = session.fast_clock_error != 0
                        ? session.fast_clock_error
                        : clock.Open(thread.tid, info.si_signo, period_ns, session.tick_ns / 2);
  if (error != 0) {
    clock.GiveUp();
    session.store.CountRefusal(format::kFastClockRefused, error);
  }
  // Whoever stopped the session or moved the signal may have looked before the event was there.
  if (!process.is_profiling || signals::SamplingSignal() != info.si_signo) clock.Close();
  return ticks_ns;
}

void OnCpuSignal(const Session& session, Thread& thread, const siginfo_t& info,
                 const ucontext_t& context) {
  const int64_t period_ns = session.store.period_ns();
  int64_t nanoseconds = (1 + int64_t{info.si_overrun}) * period_ns;
  if (info.si_code != SI_TIMER) {
    nanoseconds = thread.fast_clock.TakeOnEvent(period_ns);
  } else if (session.is_fast()) {
    nanoseconds = OnFastTick(session, thread, info, context);
  }
  nanoseconds = ChargeRemainder(thread.remainder, nanoseconds);
  if (nanoseconds == 0) return;
  thread.remainder.last_place =
      RecordSample(session, thread, context, nanoseconds, format::kEmptyText);
  LookForUnseenThreads();
}

// When the queue of signals is full, the kernel reports a perf event with SIGIO, which kills.
bool TakeQueueOverflow(Thread* thread, const siginfo_t& info) {
  if (thread == nullptr || !thread->fast_clock.was_opened() || info.si_code != SI_KERNEL)
    return false;
  // The host's own SIGIO looks the same, but is one that it has a handler for.
  if (signals::HostHandles(SIGIO)) return false;
  const SessionUse session;
  if (session && thread->fast_clock.is_open())
    session->store.CountRefusal(format::kFastClockRefused, EAGAIN);
  thread->fast_clock.GiveUp();
  return true;
}

}  // namespace

void FollowSession(Thread& thread) {
  thread.fast_clock.Close();
  TrackRemainder(thread, thread.tid, false);
  if (!process.is_profiling) thread.is_refused.store(false, std::memory_order_relaxed);
  if (process.is_confined) CountRefusal(thread, format::kSandboxRefused, EPERM);
  if (config.mode == format::Mode::kWall) JoinWallClock(thread);
  const int error = thread.timer.Follow([&] { return WantedSetting(thread); });
  if (error != 0) CountRefusal(thread, format::kTimerRefused, error);
}

void FollowSessionInAllThreads() {
  process.threads.ForEach([](Thread& thread, pid_t) { FollowSession(thread); });
}

void RetireClocks(Thread& thread) {
  thread.timer.Retire();
  thread.fast_clock.GiveUp();
  if (config.mode != format::Mode::kWall) return;
  RefuseWakes(thread);
  Thread* elected = &thread;
  if (!process.elected.compare_exchange_strong(elected, nullptr)) return;
  process.threads.ForEach([](Thread& other, pid_t) {
    if (process.elected == nullptr) FollowSession(other);
  });
}

bool TakeSignal(int signo, const siginfo_t& info, const ucontext_t& context) {
  Thread* thread = current_thread;
  if (signo == SIGIO) [[unlikely]]
    return TakeQueueOverflow(thread, info);
  const auto cookie = reinterpret_cast<uintptr_t>(info.si_value.sival_ptr);
  const bool is_timer = info.si_code == SI_TIMER && cookie >> 32 == kTimerCookie >> 32;
  const bool is_wake = !is_timer && IsWake(thread, info);
  if (!is_timer && !is_wake && (thread == nullptr || !thread->fast_clock.Sent(signo, info)))
    return false;
  if (thread == nullptr && is_timer) [[unlikely]]
    thread = BindAdoptedThread(static_cast<uint32_t>(cookie), context);
  if (thread == nullptr) return true;

  // One that was on its way when we gave way may have come under the host's action.
  if (const SessionUse session; session && signo == signals::SamplingSignal()) {
    signals::RunOnOurStack([&] {
      if (!session->is_wall()) return OnCpuSignal(*session, *thread, info, context);
      if (is_timer) WakeOthers(*session, *thread);
      RecordWallSample(*session, *thread, context);
    });
  }
  if (is_wake) FinishWake(*thread);
  return true;
}

}  // namespace profrt
