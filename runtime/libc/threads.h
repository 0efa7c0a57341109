// What libc knows of its threads.
//
// Only a thread that libc made may be signalled. One from a bare clone shares its creator's
// thread-local variables or has none, and may have no room on its stack. The workers of io_uring
// take no signals at all.
//
// Signal safety: unless marked, everything here may be called in a handler or a fresh child.
#ifndef PROFRT_RUNTIME_LIBC_THREADS_H_
#define PROFRT_RUNTIME_LIBC_THREADS_H_

#include <pthread.h>
#include <sys/types.h>

#include <cstddef>
#include <optional>

#include "runtime/base/address_range.h"

namespace profrt::libc {

// Called once, before the rest. Not for a handler.
void PrepareThreads();

// ---- The calling thread ----

// Go without cgo, Wine and bare clones point the thread pointer elsewhere, and then none of our
// thread-local variables exist.
bool HasThreadPointer();

// Makes no system call. Only a clone behind libc's back outdates it.
pid_t CachedTid();

// The stack of a thread that was created with one of this size.
AddressRange OwnStackOfSize(size_t size);

// Whether setting the key allocates nothing.
bool IsKeyPreallocated(pthread_key_t key);

// Whether a program that posix_spawn starts ignores the reserved signal, whatever its parent does.
bool DoesSpawnIgnoreReserved();

// ---- All threads ----

// Whether libc believes that it has never made a thread.
bool IsSingleThreaded();

// How many threads libc has, from just before each starts to just before it ends. It makes no
// system call. 0 if unknown.
int ThreadCount();
// For a fresh child. One that libc's fork() did not make still counts its parent's threads.
void CountOneThread();

// Whether libc has started the thread. Empty if the kernel will not say.
std::optional<bool> IsStartedThread(pid_t tid);

// Whether it looks like one that libc has made and that has yet to run. This is a guess, to be
// trusted only just after a call that made a thread.
bool IsUnstartedThread(pid_t tid);

// Whether wait4 is sure to be a point of cancellation, as wait and waitpid are.
bool IsWait4Cancellable();

// Has the libc of `cancel` set cancellation up, and no more. Not for a handler.
void CancelNobody(decltype(&pthread_cancel) cancel);

}  // namespace profrt::libc

#endif  // PROFRT_RUNTIME_LIBC_THREADS_H_
