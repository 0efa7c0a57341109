#include "runtime/profiler/cpu_time.h"

#include <sys/prctl.h>

#include "runtime/clock/signal_quota.h"
#include "runtime/profiler/file_use.h"
#include "runtime/profiler/remainder.h"
#include "runtime/profiler/sampler.h"
#include "runtime/signals/host_signals.h"
#include "runtime/unwind/registers_x86_64.h"

namespace profrt {
namespace {

constexpr uint32_t kSamplesPerAudit = 32;
// By chance, ticks miss a thread for more timer periods than this once in 3,000 samples.
constexpr int64_t kMaxFairGap = 8;

// Under a filter that we have not seen, such as systemd's or a container's, asking could be fatal.
bool HasUnseenFilter(const Session& session) {
  return Shared(session.store.header().inherited_filters) != 0 ||
         (!sandbox::IsActive() && Syscall(SYS_prctl, PR_GET_SECCOMP) != 0);
}

// Counting resumes `prepaid_ns` of CPU time from now.
void OpenEvent(const Session& session, Thread& thread, int64_t period_ns, int64_t prepaid_ns) {
  FastClock& clock = thread.fast_clock;
  const int signo = signals::SamplingSignal();
  if (signo == 0 || clock.has_given_up()) return;
  int error = HasUnseenFilter(session) ? EPERM : signals::Own(SIGIO);
  if (error == 0 && !HasSignalsToSpare(process.threads.size(), 1)) error = EAGAIN;
  if (error == 0) error = clock.Open(thread.tid, signo, period_ns, prepaid_ns);
  if (error != 0) {
    clock.GiveUp();
    if (session.is_fast()) session.store.CountRefusal(format::kFastClockRefused, error);
  }
  // Whoever stopped the session or moved the signal may have looked before the event was there.
  if (!process.is_profiling || signals::SamplingSignal() != signo) clock.Close();
}

// Returns the thread's CPU time; negative if that cannot be read.
int64_t ReadClocks(const Session& session, Thread& thread) {
  const int64_t exact_ns = ReadClock(ThreadCpuClock(thread.tid));
  const int64_t ticked_ns = ReadClock(ThreadTickClock(thread.tid));
  if (exact_ns >= 0 && ticked_ns >= 0)
    thread.audit.NoteClocks(exact_ns, ticked_ns, session.tick_ns);
  return exact_ns;
}

bool WantsEvent(const Session& session, const Thread& thread) {
  return session.is_fast() || thread.audit.is_unfair();
}

void FollowAudit(const Session& session, Thread& thread) {
  FastClock& clock = thread.fast_clock;
  if (!WantsEvent(session, thread)) return clock.Close();
  if (clock.is_open()) return;
  if (session.is_fast()) return OpenEvent(session, thread, session.store.period_ns(), 0);
  // Work in step with the tick comes in round amounts, so the event's period is not one.
  constexpr int64_t kOddPermyriad = 9283;
  OpenEvent(session, thread, session.store.period_ns() * kOddPermyriad / 10'000, 0);
}

}  // namespace

void TakeCpuSample(const Session& session, Thread& thread, const siginfo_t& info,
                   const ucontext_t& context) {
  FastClock& clock = thread.fast_clock;
  const int64_t timer_ns = session.timer_period_ns();
  // Signals wait for the end of a system call or a fault, however many ticks that takes.
  const bool is_from_kernel =
      signals::IsAfterFault(context) ||
      signals::WhatWasInterrupted(context) != signals::Interrupted::kUserCode;
  int64_t nanoseconds = (1 + int64_t{info.si_overrun}) * timer_ns;
  Origin origin = Origin::kSampled;
  if (info.si_code != SI_TIMER) {
    nanoseconds = clock.TakeOnEvent();
  } else if (clock.is_open()) {
    nanoseconds = clock.TakeOnTick(timer_ns, is_from_kernel);
    if (!is_from_kernel) origin = Origin::kOverdue;
  } else {
    if (!is_from_kernel && info.si_overrun >= kMaxFairGap) origin = Origin::kOverdue;
    // The ticks counted so far reach past the present, by half a tick on average. Counting that
    // time again would overstate brief threads.
    if (session.is_fast()) OpenEvent(session, thread, session.store.period_ns(), timer_ns / 2);
  }
  nanoseconds = ChargeRemainder(thread.remainder, nanoseconds);
  if (nanoseconds == 0) return;
  RecordSample(session, thread, context, nanoseconds, format::kEmptyText, origin);
  if (thread.samples % kSamplesPerAudit == kSamplesPerAudit - 1 || origin != Origin::kSampled)
      [[unlikely]] {
    ReadClocks(session, thread);
    FollowAudit(session, thread);
  }
}

void AuditTicksInCall(Thread& thread, const void* function) {
  int64_t owed_ns = 0;
  {
    const SessionUse session;
    if (!session || thread.is_refused) return;
    owed_ns = OwedNs(thread.remainder, ReadClocks(*session, thread));
    const bool is_overdue = owed_ns >= kMaxFairGap * session->timer_period_ns();
    // With no event to be had, the call is the one place at which such a thread is ever seen.
    if (!is_overdue || !thread.audit.is_unfair() || !thread.fast_clock.has_given_up()) owed_ns = 0;
    const bool has_event = thread.fast_clock.is_open() || thread.fast_clock.has_given_up();
    if (owed_ns == 0 && (has_event || !thread.audit.is_unfair())) return;
  }
  if (!IsCallingThread(thread)) return;
  const void* const frame = __builtin_frame_address(0);
  WithFileOnOurStack([&](const Session& session) {
    FollowAudit(session, thread);
    if (owed_ns == 0) return;
    PayInAdvance(thread.remainder, owed_ns);
    RecordSample(session, thread, ContextAtEntry(reinterpret_cast<uintptr_t>(function), frame),
                 owed_ns, format::kEmptyText, Origin::kOverdue);
  });
}

bool TakeQueueOverflow(Thread* thread, const siginfo_t& info) {
  if (thread == nullptr || !thread->fast_clock.was_opened() || info.si_code != SI_KERNEL)
    return false;
  // The host's own SIGIO looks the same, but is one that it has a handler for.
  if (signals::HostHandles(SIGIO)) return false;
  if (thread->fast_clock.is_open()) {
    WithFile([](const Session& session) {
      if (session.is_fast()) session.store.CountRefusal(format::kFastClockRefused, EAGAIN);
    });
  }
  thread->fast_clock.GiveUp();
  return true;
}

}  // namespace profrt
