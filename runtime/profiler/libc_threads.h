// What can be learned of a thread from outside, without signalling it. Only a thread that glibc
// made may be signalled: one from a bare clone shares its creator's thread-local variables or has
// none, and may have no room on its stack. The workers of io_uring take no signals at all.
//
// Signal safety: unless marked, everything here may be called in a handler or a fresh child.
#ifndef PROFRT_RUNTIME_PROFILER_LIBC_THREADS_H_
#define PROFRT_RUNTIME_PROFILER_LIBC_THREADS_H_

#include <sys/types.h>

#include <atomic>
#include <optional>

namespace profrt {

struct LibcThreadCounter {
  const std::atomic<int>* value = nullptr;
  int parents_threads = 0;  // In a child that libc's fork() did not make, which still counts them.
};
extern constinit LibcThreadCounter libc_thread_counter;

// Called once, before the rest. Not for a handler.
void PrepareLibcThreads();

// How many threads our libc has, from just before each starts to just before it ends. It makes no
// system call. 0 if unknown.
inline int LibcThreadCount() {
  const auto [value, parents_threads] = libc_thread_counter;
  return value != nullptr ? *value - parents_threads : 0;
}

// For a fresh child. It writes only if it must, which spares most the copy of a page.
inline void CountOneLibcThread() {
  if (const int count = LibcThreadCount(); count != 1 && libc_thread_counter.value != nullptr)
    libc_thread_counter.parents_threads += count - 1;
}

// Whether glibc has started the thread. Empty if the kernel will not say.
std::optional<bool> IsLibcThread(pid_t tid);

// Whether it looks like one that glibc has made and that has yet to run. This is a guess, to be
// trusted only just after a call that made a thread.
bool IsUnstartedLibcThread(pid_t tid);

bool HasEnded(pid_t tid);

}  // namespace profrt

#endif  // PROFRT_RUNTIME_PROFILER_LIBC_THREADS_H_
