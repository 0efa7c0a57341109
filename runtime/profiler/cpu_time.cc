#include "runtime/profiler/cpu_time.h"

#include <sys/prctl.h>
#include <sys/resource.h>

#include "runtime/base/hash.h"
#include "runtime/clock/signal_quota.h"
#include "runtime/profiler/file_use.h"
#include "runtime/profiler/remainder.h"
#include "runtime/profiler/sampler.h"
#include "runtime/signals/host_signals.h"

namespace profrt {
namespace {

// The spacing of samples is looked at in runs, most of which end at once, as that takes a clock.
constexpr uint32_t kSamplesPerRun = 16;
constexpr uint32_t kFirstOfRun = 3;
// A moved thread's event gets a new period this often, so that one in step with the work has little
// weight.
constexpr uint32_t kSamplesPerPeriod = 8;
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

// As of the last tick or switch; negative if unknown. Reading the clock itself would make the
// scheduler look, and on a crowded machine take the processor away in the middle of a sample.
int64_t CpuTimeAtLastTick() {
  rusage usage = {};
  if (Syscall(SYS_getrusage, RUSAGE_THREAD, &usage) != 0) return -1;
  return (usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) * kNanosPerSecond +
         (usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) * 1000;
}

void Audit(const Session& session, Thread& thread, int64_t exact_ns) {
  const int64_t ticked_ns = ReadClock(ThreadTickClock(thread.tid));
  if (exact_ns >= 0 && ticked_ns >= 0)
    thread.audit.NoteClocks(ReadClock(CLOCK_MONOTONIC), exact_ns, ticked_ns, session.tick_ns);
}

bool WantsEvent(const Session& session, const Thread& thread) {
  return session.is_fast() || thread.audit.is_unfair();
}

void FollowAudit(const Session& session, Thread& thread) {
  FastClock& clock = thread.fast_clock;
  if (!WantsEvent(session, thread)) return clock.Close();
  const int64_t period_ns = session.store.period_ns();
  if (session.is_fast()) {
    if (!clock.is_open()) OpenEvent(session, thread, period_ns, 0);
    return;
  }
  // Work can fall into step with the event too, whose interrupts are chances to preempt it. With no
  // descriptor, only a new event can have a new period.
  const int64_t owed_ns = clock.is_open() ? clock.Owed(0) : 0;
  const auto jitter_ns =
      static_cast<int64_t>(Mix(thread.tid, ReadClock(CLOCK_MONOTONIC)) % (period_ns / 2));
  clock.Close();
  OpenEvent(session, thread, period_ns * 3 / 4 + jitter_ns, -owed_ns);
}

// Returns whether the run is over.
bool NoteSpacing(const Session& session, Thread& thread, uint32_t place_in_run) {
  const bool is_first = place_in_run == 0;
  const bool is_last = place_in_run == TickAudit::kRunLength;
  if (!is_first && !thread.audit.is_run_even()) return false;
  rusage usage = {};
  if (is_first || is_last) Syscall(SYS_getrusage, RUSAGE_THREAD, &usage);
  const int64_t now_ns = ReadClock(CLOCK_MONOTONIC_COARSE);
  if (is_first) thread.audit.StartRun(now_ns, usage.ru_nvcsw);
  thread.audit.NoteSample(now_ns, session.tick_ns);
  if (is_last) thread.audit.EndRun(usage.ru_nvcsw);
  return is_last;
}

}  // namespace

[[gnu::hot]] void TakeCpuSample(const Session& session, Thread& thread, const siginfo_t& info,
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
  if (info.si_code == SI_TIMER && origin == Origin::kSampled && thread.audit.is_unfair())
    origin = Origin::kUnfairTick;
  nanoseconds = ChargeRemainder(thread.remainder, nanoseconds);
  if (nanoseconds == 0) return;
  RecordSample(session, thread, context, nanoseconds, format::kEmptyText, origin);
  bool is_audit_due =
      (thread.samples % kSamplesPerCheck == 1 && thread.samples != 1) || origin == Origin::kOverdue;
  if (clock.is_open() && !session.is_fast() && thread.samples % kSamplesPerPeriod == 1)
    is_audit_due = true;
  const uint32_t place_in_run = thread.samples % kSamplesPerRun - kFirstOfRun;
  if (place_in_run <= TickAudit::kRunLength && !thread.audit.is_busy() && !clock.is_open())
    is_audit_due = NoteSpacing(session, thread, place_in_run) || is_audit_due;
  if (is_audit_due) [[unlikely]] {
    Audit(session, thread, CpuTimeAtLastTick());
    FollowAudit(session, thread);
  }
}

void AuditTicksInCall(Thread& thread, HookedCall call) {
  FastClock& clock = thread.fast_clock;
  int64_t owed_ns = 0;
  {
    const SessionUse session;
    if (!session || thread.is_refused) return;
    const int64_t cpu_ns = ReadClock(ThreadCpuClock(thread.tid));
    Audit(*session, thread, cpu_ns);
    owed_ns = OwedNs(thread.remainder, cpu_ns);
    if (owed_ns < kMaxFairGap * session->timer_period_ns()) owed_ns = 0;
  }
  const bool needs_event = !clock.is_open() && !clock.has_given_up();
  if (!thread.audit.is_unfair() || (owed_ns == 0 && !needs_event) || !IsCallingThread(thread))
    return;
  WithFileOnOurStack([&](const Session& session) {
    // Time in the kernel, and all time where there is no event, is seen nowhere but at this call.
    if (clock.is_open()) {
      owed_ns =
          ChargeRemainder(thread.remainder, clock.TakeOnTick(session.timer_period_ns(), false));
    } else if (clock.has_given_up()) {
      PayInAdvance(thread.remainder, owed_ns);
    } else {
      return FollowAudit(session, thread);
    }
    if (owed_ns != 0)
      RecordSample(session, thread, ContextOf(call), owed_ns, format::kEmptyText, Origin::kOverdue);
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
