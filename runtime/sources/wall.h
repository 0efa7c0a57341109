// The source of wall mode. Each thread has a timer of its own on the monotonic clock, so one that
// cannot take a signal, as in a wait for a disk, holds up no other. Its own signal waits for it,
// and then stands for all the time since the last. The timer's interval is drawn anew every few
// samples, so that no work can keep in step with it.
//
// Take a pool of a thousand threads that all wait in epoll_wait. Waking each at every interval
// would cost more than the server's work. So once a signal has found a thread in a wait, its timer
// skips ahead (runtime/clock/wall_schedule.h). When the call returns, its hook counts the skipped
// samples where the thread was, and has the timer fire at each interval again.
//
// No hook reports the end of a wait inside libc, as for a mutex. There a second timer, on the
// thread's CPU clock, ends the skip at the first tick that finds it running. That is less exact, so
// such a wait is skipped only among many threads, or for the sake of a timeout that each signal
// would start anew.
//
// Never signalling a blocked thread was turned down. Another thread would have to sample it, and a
// prefork worker has none, so it would be missing from a live profile for as long as it hangs.
//
// Signal safety: every method may be called in a handler or a fresh child.
#ifndef PROFRT_RUNTIME_SOURCES_WALL_H_
#define PROFRT_RUNTIME_SOURCES_WALL_H_

#include "runtime/sources/event_source.h"

namespace profrt {

class WallSource final : public EventSource {
 public:
  void Reset(Thread& thread) const override;
  void Arm(Thread& thread) const override;
  bool Claims(Thread& thread, int signo, const siginfo_t& info) const override;
  void HideSignal(Thread& thread, ucontext_t& context) const override;
  void Sample(const Session& session, Thread& thread, const siginfo_t& info,
              const ucontext_t& context) const override;
  void ChangePace(Thread& thread) const override;
  void StayPaused(const Session& session, Thread& thread, const ucontext_t& context) const override;
  void Settle(Thread& thread) const override;
  void Retire(Thread& thread) const override;
  void EnterCall(Thread& thread, CallWatch& watch) const override;
  void LeaveCall(Thread& thread, const CallWatch& watch) const override;
  void SpareSignals(Thread& thread) const override;
  bool WorksUnder(std::span<const sock_filter> program) const override;
};
inline constexpr WallSource kWallSource;

}  // namespace profrt

#endif  // PROFRT_RUNTIME_SOURCES_WALL_H_
