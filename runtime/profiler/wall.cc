#include "runtime/profiler/wall.h"

#include <algorithm>

#include "runtime/profiler/sampler.h"
#include "runtime/signals/host_signals.h"

namespace profrt {
namespace {

// Between these two, it is the number of the signal that is on its way.
using WakeState = uint32_t;
constexpr WakeState kAccepting = 0;
constexpr WakeState kRefusing = signals::kLastSignal + 1;

constexpr uint32_t Wake(pid_t tid, WakeState state) {
  return static_cast<uint32_t>(tid) | state << 24;
}

constexpr uintptr_t kWakeCookie = 0x70726f6677616b65;

// What a woken thread uses between reading its clock and blocking again.
constexpr int64_t kCostOfBlockingAgainNs = 25'000;

int64_t Now(const Session& session) {
  return (ReadClock(CLOCK_MONOTONIC) - session.wall_phase_ns) / session.store.period_ns();
}

bool Change(Thread& thread, pid_t tid, WakeState from, WakeState to) {
  uint32_t expected = Wake(tid, from);
  return thread.wall.wake.compare_exchange_strong(expected, Wake(tid, to));
}

// 0 if there is none.
int WakeOnItsWay(const Thread& thread) {
  const WakeState state = thread.wall.wake >> 24;
  return state == kRefusing ? 0 : static_cast<int>(state);
}

int64_t SendWake(pid_t tid, int signo) {
  // Whoever changes the signal waits for the wakes that it finds marked, and may have missed this.
  if (signo != signals::SamplingSignal()) return -ESRCH;
  if (signo != signals::kReserved) return Syscall(SYS_tgkill, process.pid, tid, signo);
  // glibc would take a plain tgkill of this one for a cancellation.
  siginfo_t info = {};
  info.si_code = SI_QUEUE;
  info.si_value.sival_ptr = reinterpret_cast<void*>(kWakeCookie);
  return Syscall(SYS_rt_tgsigqueueinfo, process.pid, tid, signo, &info);
}

// Counts a thread's time without waking it. False if it has to be woken.
bool CreditInPlace(const Session& session, WallState& wall, pid_t tid, int64_t now) {
  if (wall.next_wake == 0) return false;
  const int64_t cpu_ns = ReadClock(ThreadCpuClock(tid));
  const int64_t used_ns = cpu_ns - wall.cpu_ns;
  const bool is_still = used_ns >= 0 && used_ns <= (wall.is_cpu_exact ? 0 : kCostOfBlockingAgainNs);
  const bool is_due = now >= wall.next_wake || wall.renames != process.renames;
  // One that moved did so at some time since the last look. A sample takes the last period.
  const int64_t gap = now - wall.counted_until;
  const int64_t periods = is_still ? gap - (is_due ? 1 : 0) : (gap - 1) / 2;
  if (periods > 0 && !RepeatSample(session, wall.place, periods * session.store.period_ns())) {
    return false;
  }
  wall.counted_until += std::max<int64_t>(periods, 0);
  if (!is_still) wall.next_wake = 0;
  if (!is_still || is_due) return false;
  wall.cpu_ns = cpu_ns;
  wall.is_cpu_exact = true;
  // Looking less often at a thread that has long been still misplaces at most 1/64 of that time.
  wall.next_look = now + std::clamp<int64_t>((now - wall.still_since) / 64, 1, 16);
  return true;
}

}  // namespace

void ResetWallState(Thread& thread) {
  thread.wall.counted_until = 0;
  thread.wall.next_look = 0;
  thread.wall.next_wake = 0;
  AcceptWakes(thread);
}

void JoinWallClock(Thread& thread) {
  // The host is about to block, or take over, the signal that we have just left.
  AwaitBriefly([&] {
    const int signo = WakeOnItsWay(thread);
    return signo == 0 || signo == signals::SamplingSignal();
  });
  const SessionUse session;
  if (!session) {
    thread.wall.counted_until = 0;
    return;
  }
  int64_t unset = 0;
  thread.wall.counted_until.compare_exchange_strong(unset, Now(*session));
  Thread* nobody = nullptr;
  if (!process.elected.compare_exchange_strong(nobody, &thread)) return;
  // A thread that is leaving may already have looked to see whether it was elected.
  Thread* elected = &thread;
  if (process.threads.TidAt(thread.slot) == 0)
    process.elected.compare_exchange_strong(elected, nullptr);
}

void WakeOthers(const Session& session, Thread& self) {
  const int64_t now = Now(session);
  const int signo = signals::SamplingSignal();
  if (signo == 0) return;
  process.threads.ForEach([&](Thread& thread, pid_t tid) {
    WallState& wall = thread.wall;
    if (now < wall.next_look || &thread == &self || wall.wake != Wake(tid, kAccepting) ||
        wall.counted_until == 0 || wall.counted_until >= now ||
        CreditInPlace(session, wall, tid, now) || !Change(thread, tid, kAccepting, signo)) {
      return;
    }
    const int error = ErrorOf(SendWake(tid, signo));
    if (error == 0) return;
    Change(thread, tid, signo, kAccepting);
    if (error != ESRCH && !thread.is_refused.exchange(true)) {
      session.store.CountRefusal(format::kTimerRefused, error);
    }
  });
}

bool IsWake(const Thread* thread, const siginfo_t& info) {
  if (info.si_signo == signals::kReserved) {
    return info.si_code == SI_QUEUE &&
           reinterpret_cast<uintptr_t>(info.si_value.sival_ptr) == kWakeCookie;
  }
  // With its queue full, the kernel delivers a signal that is not real-time with no sender.
  const bool is_from_us = info.si_code == SI_TKILL ? info.si_pid == process.pid
                                                   : info.si_code == SI_USER && info.si_pid == 0;
  return is_from_us && thread != nullptr && WakeOnItsWay(*thread) == info.si_signo;
}

void RecordWallSample(const Session& session, Thread& thread, const ucontext_t& context) {
  WallState& wall = thread.wall;
  const int64_t now = Now(session);
  const int64_t periods = now - wall.counted_until;
  if (periods <= 0 || wall.counted_until == 0) return;
  const signals::Interrupted what = signals::WhatWasInterrupted(context);
  const bool is_blocked =
      what == signals::Interrupted::kFailedCall || what == signals::Interrupted::kRestartingCall;
  // Wakes are far apart for an idle thread, so each reads the name.
  if (wall.next_wake != 0) thread.samples_until_name = 0;
  wall.renames = process.renames;
  const SamplePlace place =
      RecordSample(session, thread, context, periods * session.store.period_ns(),
                   is_blocked ? format::kBlockedText : format::kRunningText);
  wall.counted_until = now;
  if (wall.next_wake == 0 || place != wall.place) wall.still_since = now;
  wall.place = place;
  wall.next_look = 0;
  wall.next_wake = 0;
  if (!is_blocked) return;
  // A thread could move to another wait right after this, too cheaply to tell. Waking it again,
  // ever more rarely, bounds the time that this can misplace.
  wall.next_wake = now + std::clamp<int64_t>(7 * (now - wall.still_since), 4, 4096);
  wall.is_cpu_exact = false;
  wall.cpu_ns = ReadClock(CLOCK_THREAD_CPUTIME_ID);
}

void FinishWake(Thread& thread) { Change(thread, thread.tid, WakeOnItsWay(thread), kAccepting); }

void RefuseWakes(Thread& thread) {
  AwaitBriefly([&] {
    return Change(thread, thread.tid, kAccepting, kRefusing) || thread.wall.wake >> 24 == kRefusing;
  });
}

void AcceptWakes(Thread& thread) { thread.wall.wake = Wake(thread.tid, kAccepting); }

}  // namespace profrt
