// An event source makes a thread take our signal, and says what each such signal weighs.
//
// Every source has the same life cycle, which sources.h takes each thread through:
//
//   Reset -> Arm -> (Claims -> Sample or ChangePace)... -> Settle -> Retire
//
// A fork takes the surviving thread back to Reset. An exec settles every thread, and the kernel
// retires them. Arm comes again whenever a session starts or stops, or the signal changes.
//
// A source has no state but in the thread's record (PrivateState, in runtime/threads/thread.h). To
// add one, implement this class in a file of its own, and list it for its mode in sources.cc.
//
// Signal safety: every method may be called in a handler or a fresh child.
#ifndef PROFRT_RUNTIME_SOURCES_EVENT_SOURCE_H_
#define PROFRT_RUNTIME_SOURCES_EVENT_SOURCE_H_

#include <linux/filter.h>
#include <ucontext.h>

#include <csignal>
#include <cstdint>
#include <span>

#include "runtime/session/session.h"
#include "runtime/sources/hooked_call.h"
#include "runtime/threads/thread.h"

namespace profrt {

// The period that a new file gets.
struct Period {
  int64_t nanoseconds;
  int error = 0;  // Why it is not the one that was asked for.
};

class EventSource {
 public:
  // For a thread that is new, or new to this process. What the record holds is another thread's or
  // the parent's, and must be forgotten, not released.
  virtual void Reset(Thread& thread) const = 0;

  // Starts, moves or stops the thread's events, as the session now wants. For any thread.
  virtual void Arm(Thread& thread) const = 0;

  // Whether this source sent the signal.
  virtual bool Claims(Thread& thread, int signo, const siginfo_t& info) const = 0;

  // Undoes what a claimed signal has done to a system call. Also for one that is not sampled.
  virtual void HideSignal(Thread&, ucontext_t&) const {}

  // Weighs a claimed signal and records it. It runs within UseFile().
  virtual void Sample(const Session& session, Thread& thread, const siginfo_t& info,
                      const ucontext_t& context) const = 0;

  // The calling thread has just found the run paused or resumed. A paused one needs only a signal
  // now and then, to find out. It runs within UseFile().
  virtual void ChangePace(Thread& thread) const = 0;

  // In place of Sample(), for a signal that has found the run paused.
  virtual void StayPaused(const Session&, Thread&, const ucontext_t&) const {}

  // Counts what is due and has had no signal, as the thread may get no more. For any thread.
  virtual void Settle(Thread&) const;

  // Releases all that it holds for a thread that has left the registry.
  virtual void Retire(Thread& thread) const = 0;

  // Around a watched call of the calling thread.
  virtual void EnterCall(Thread&, CallWatch&) const {}
  virtual void LeaveCall(Thread&, const CallWatch&) const {}

  // Gives up the queued signals that the thread can do without, as the host is short of them.
  virtual void SpareSignals(Thread&) const {}

  // Whether it can take samples under this seccomp filter.
  virtual bool WorksUnder(std::span<const sock_filter>) const { return true; }

  // Changes a period that it cannot keep. Not for a handler.
  virtual void LimitPeriod(Period&, int64_t /*tick_ns*/, bool /*has_unseen_filter*/) const {}

 protected:
  ~EventSource() = default;
};

}  // namespace profrt

#endif  // PROFRT_RUNTIME_SOURCES_EVENT_SOURCE_H_
