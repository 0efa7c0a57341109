// Takes each thread through the life cycle of event_source.h, for the sources of the chosen mode.
//
// Signal safety: everything here but ObeySignalQuota() may be called in a handler or a fresh child.
#ifndef PROFRT_RUNTIME_SOURCES_SOURCES_H_
#define PROFRT_RUNTIME_SOURCES_SOURCES_H_

#include <linux/filter.h>
#include <sys/types.h>

#include <csignal>
#include <cstdint>
#include <span>

#include "runtime/accounting/owed_time.h"
#include "runtime/format/layout.h"
#include "runtime/sources/event_source.h"

namespace profrt {

struct ModeSources {
  std::span<const EventSource* const> sources;
  // Whether their signal can reach a thread that waits, so that hooks must repeat its calls.
  bool cuts_waits;
  bool counts_cpu_time;
};

// Wall mode's until the settings have been read, since a wait that begins before that may last.
extern constinit ModeSources current_mode;
void ChooseMode(format::Mode mode);

inline bool SignalMayCutWaits() { return current_mode.cuts_waits; }

// ---- The life cycle ----

// `is_new` is for a thread that has only just begun.
void ResetSources(Thread& thread, bool is_new);
void ArmSources(Thread& thread);
void ArmAllThreads();
// Null if the signal is the host's.
const EventSource* ClaimingSource(Thread& thread, int signo, const siginfo_t& info);
// Gives a signal to the source that has claimed it, unless the run is paused. It needs UseFile().
void SampleOrStayPaused(const EventSource& source, const Session& session, Thread& thread,
                        const siginfo_t& info, const ucontext_t& context);
// For a paused thread that has come back from a wait. One that works little would otherwise take
// minutes to use the CPU time after which its timer fires.
void LookForResume(Thread& thread);
void SettleSources(Thread& thread, pid_t tid, Ending ending);
// `ending` is the calling thread's. Sampling just stops for the others.
void SettleAllThreads(Ending ending);
void RetireSources(Thread& thread);

// ---- What the host and its kernel allow ----

// Not for a handler.
Period GrantPeriod(int64_t asked_ns, int64_t tick_ns, bool has_unseen_filter);

bool CanSampleUnder(std::span<const sock_filter> program);
// Call once a filter is installed for which that is false. It lasts for good.
void StopSourcesForSandbox();

// Gives up the queued signals that threads can do without.
void SpareAllSignals();
// For a host that has changed RLIMIT_SIGPENDING. It may wait for other threads to run.
void ObeySignalQuota();
// For a host that has found it used up: leaves one thread unsampled, which frees one signal. False
// if no timer is left.
bool SurrenderOneTimer();
// A deleted timer that had fired counts against the limit until its thread next runs.
bool MaySurrenderedSignalBeQueued();

}  // namespace profrt

#endif  // PROFRT_RUNTIME_SOURCES_SOURCES_H_
