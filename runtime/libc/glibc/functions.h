// glibc's part of runtime/libc/functions.h.
#ifndef PROFRT_RUNTIME_LIBC_GLIBC_FUNCTIONS_H_
#define PROFRT_RUNTIME_LIBC_GLIBC_FUNCTIONS_H_

#include <execinfo.h>
#include <pthread.h>
#include <sys/resource.h>

#include <cstdio>

namespace profrt::libc {

// The types of parameters on which C libraries differ.
using Resource = __rlimit_resource;
using ResourceOrInt = __rlimit_resource_t;
using IoctlRequest = unsigned long;  // NOLINT(google-runtime-int)
using MessageFlags = int;

// The kernel leaves in a timeout the time that was left, and glibc gives it the caller's own.
inline constexpr bool kSelectTellsTimeLeft = true;
// Whether sigtimedwait starts again by itself after a signal, with its whole timeout.
inline constexpr bool kSigtimedwaitStartsOver = false;
// Whether aio_cancel and close cancel the thread that works on a request, which no hook sees.
inline constexpr bool kCancelsItsWorkers = false;

inline clockid_t ClockOf(const pthread_cond_t& condition) {
  constexpr unsigned kIsMonotonic = 2;
  return (condition.__data.__wrefs & kIsMonotonic) != 0 ? CLOCK_MONOTONIC : CLOCK_REALTIME;
}

// It takes no lock, and leaves errno alone.
inline int DescriptorOf(FILE* stream) { return stream->_fileno; }

}  // namespace profrt::libc

#endif  // PROFRT_RUNTIME_LIBC_GLIBC_FUNCTIONS_H_
