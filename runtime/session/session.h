// The session: one spell of profiling into one file.
//
// A thread may call profrt_stop() while another is in the middle of a sample. A handler cannot take
// a lock, so it passes a gate instead, which never makes it wait: it is let in or turned away. The
// stopping thread marks the session ended, closes the gate, waits for those inside to leave, and
// only then unmaps the file.
//
// Signal safety: all but ShutOutUsers() may be called in a handler or a fresh child.
#ifndef PROFRT_RUNTIME_SESSION_SESSION_H_
#define PROFRT_RUNTIME_SESSION_SESSION_H_

#include <algorithm>
#include <atomic>
#include <cstdint>

#include "runtime/base/gate.h"
#include "runtime/store/cpu_reporter.h"
#include "runtime/store/store.h"
#include "runtime/unwind/site_cache.h"

namespace profrt {

// A sample is kept only if this returns nonzero. It runs in the handler.
struct SamplePredicate {
  int (*accepts)(void* arg) = nullptr;
  void* arg = nullptr;
};

struct Session {
  // The kernel looks at a CPU timer only on a tick.
  int64_t cpu_timer_period_ns() const { return std::max(store.period_ns(), tick_ns); }

  // Starts fetching what every sample needs. It cannot fault.
  void Prefetch() const {
    __builtin_prefetch(cache);
    store.Prefetch();
  }

  SiteCache* cache = nullptr;
  SamplePredicate predicate;
  int64_t tick_ns = 0;
  uint64_t program_hash = 0;
  // Whether samples weigh CPU time, so that what none stood for can be read from a clock.
  bool counts_cpu_time = false;
  // Called once the session has ended by itself, as when its file fails.
  void (*on_abandoned)() = nullptr;
  Store store;
};

// This process's part in the file's total of real CPU time.
extern constinit CpuReporter cpu_reporter;

// Holds the process's one session. Only starting and stopping change it.
class SessionHolder {
 public:
  static bool is_profiling() { return state_.is_profiling; }
  // Returns the old value.
  static bool SetProfiling(bool is_profiling) { return state_.is_profiling.exchange(is_profiling); }

  // Its file may be used only through a SessionUse.
  static Session& session() { return state_.session; }

  // Turns new users away until LetUsersIn(), and waits for the present ones. False if one never
  // left, as when it is stopped in the handler.
  static bool ShutOutUsers() { return state_.gate.Close(); }
  static void LetUsersIn() { state_.gate.Reopen(); }

  static void ResetInChild() { state_.gate.ResetInChild(); }

 private:
  friend class SessionUse;
  struct State {
    Gate gate;
    // Every sample writes the gate, and only reads the rest.
    alignas(64) std::atomic<bool> is_profiling = false;
    Session session;
  };
  static constinit State state_;
};

inline bool IsProfiling() { return SessionHolder::is_profiling(); }

// Keeps the session from being stopped while it is in use. Its file needs file_use.h.
class SessionUse {
 public:
  SessionUse() : is_inside_(IsProfiling() && SessionHolder::state_.gate.TryEnter()) {
    is_valid_ = is_inside_ && IsProfiling();
  }
  SessionUse(const SessionUse&) = delete;
  SessionUse& operator=(const SessionUse&) = delete;
  ~SessionUse() {
    if (is_inside_) SessionHolder::state_.gate.Leave();
  }

  // False if profiling is off.
  explicit operator bool() const { return is_valid_; }
  const Session& operator*() const { return SessionHolder::session(); }
  const Session* operator->() const { return &SessionHolder::session(); }

 private:
  bool is_inside_;
  bool is_valid_;
};

}  // namespace profrt

#endif  // PROFRT_RUNTIME_SESSION_SESSION_H_
