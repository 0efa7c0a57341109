// Notices threads that no hook saw, such as glibc's own workers, and has them adopted.
//
// glibc counts its threads and the registry counts ours, so an ordinary process compares two
// numbers and never opens /proc. A timer on the process's CPU clock would also find such threads,
// but its signal can wake a sleeping one, and it makes that clock coarse for the host.
//
// Nothing is adopted in wall mode, where a signal would cut short waits that no hook can resume,
// nor under a filter of the host's, since the thread may have inherited one that we do not know of.
//
// Signal safety: everything here may be called in a handler or a fresh child, and keeps errno.
#ifndef PROFRT_RUNTIME_LIFECYCLE_UNSEEN_THREADS_H_
#define PROFRT_RUNTIME_LIFECYCLE_UNSEEN_THREADS_H_

namespace profrt {

// For every sample. It limits its own rate, and needs 3 KiB of stack.
void LookForUnseenThreads();

// After a call that may have made glibc start a worker. Its caller may well sleep from now on, and
// take no sample. `count_before` is libc::ThreadCount() from before the call.
void LookForNewWorkers(int count_before);

}  // namespace profrt

#endif  // PROFRT_RUNTIME_LIFECYCLE_UNSEEN_THREADS_H_
