// How a process starts, forks, execs, reaps and ends.
//
// Signal safety: unless marked, everything here may be called in a handler or a fresh child.
#ifndef PROFRT_RUNTIME_PROFILER_PROCESS_LIFE_H_
#define PROFRT_RUNTIME_PROFILER_PROCESS_LIFE_H_

#include <sys/types.h>

#include <atomic>
#include <cstdint>

#include "runtime/profiler/edge_time.h"
#include "runtime/profiler/process.h"

namespace profrt {

// A word that the kernel zeroes in every child. Before Initialize() it points at a zero.
extern constinit std::atomic<std::atomic<bool>*> is_state_current;

void CatchUp();

// What every hook calls first. It sets the runtime up if another library's constructor has run
// before ours, and it runs the child routine if this is a child that nobody has announced.
inline void EnsureCurrent() {
  if (!is_state_current.load(std::memory_order_acquire)->load(std::memory_order_acquire))
      [[unlikely]] {
    CatchUp();
  }
}

// The child routine, for every way to fork. Calling it again does nothing. It rebuilds the registry
// around the surviving thread, and runs the runtime's own constructors.
void EnterChild();

enum class Stage { kRuntime, kProcess, kThread, kFinal };

// Registers a constructor for later children; one of Stage::kThread, for the calling thread. Those
// of kRuntime run after every kind of fork, and must be safe in a fresh child. Returns 0 or an
// errno value. Not for a handler.
[[nodiscard]] int AddConstructor(Stage stage, Constructor constructor);

// Runs the host's constructors, which may do anything.
void RunConstructors(Stage stage);

// In the child, after fork() has returned and all atfork handlers have run.
void FinishFork();

// Calls fork(), leaving the host's constructors to the caller. Not for a handler.
pid_t ForkWithoutConstructors();

// Call before making a child that shares our memory, so that hooks ask which process they are in.
enum class Sharing { kUntilItExecs, kForGood };
void ExpectSharedMemoryChild(Sharing sharing);
extern constinit thread_local bool may_be_in_vfork;
bool IsInVforkSlow();
// Whether this is such a child, which must leave the parent's state alone.
inline bool IsInVfork() { return may_be_in_vfork && IsInVforkSlow(); }

void PrepareExec();
void ResumeAfterFailedExec();

void NoteReaped(pid_t child, int64_t used_ns);
void NoteExit(ExitCall call = {});

}  // namespace profrt

#endif  // PROFRT_RUNTIME_PROFILER_PROCESS_LIFE_H_
