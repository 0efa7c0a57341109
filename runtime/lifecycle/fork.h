// Sets the runtime up in a process, and again in each child.
//
// Take a server with ten threads, one of which forks. The child has a copy of our memory, with ten
// records in the registry and perhaps a gate that one of the other nine had entered. The kernel has
// given it one thread, a new id and no timers. So it runs the runtime's constructors, which are all
// listed in fork.cc: they empty the registry around the surviving thread, forget what the others
// held, and have that thread's own first constructor read its id and arm a timer. They never wait
// and open nothing, since the child may be chrooted, unprivileged or filtered.
//
// pthread_atfork alone was turned down, as _Fork, clone and a raw fork do not run its handlers.
// Those have hooks. A fork by inline assembly has none, so the kernel wipes one word in every
// child, and the next hook that finds it zero does the work late.
//
// A child that shares its parent's memory, as after vfork, is left alone.
//
// Signal safety: unless marked, everything here may be called in a handler or a fresh child.
#ifndef PROFRT_RUNTIME_LIFECYCLE_FORK_H_
#define PROFRT_RUNTIME_LIFECYCLE_FORK_H_

#include <sys/types.h>

#include <atomic>
#include <cstdint>

#include "runtime/threads/thread.h"

namespace profrt {

// A word that the kernel zeroes in every child. Before the first set-up it points at a zero.
extern constinit std::atomic<std::atomic<bool>*> is_set_up;

void SetUpProcessOrChild();

// What every hook calls first. It sets the runtime up if another library's constructor has run
// before ours, and it runs the child routine if this is a child that nobody has announced.
inline void EnsureSetUp() {
  if (!is_set_up.load(std::memory_order_acquire)->load(std::memory_order_acquire)) [[unlikely]] {
    SetUpProcessOrChild();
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

}  // namespace profrt

#endif  // PROFRT_RUNTIME_LIFECYCLE_FORK_H_
