// musl's part of runtime/libc/functions.h. The hooks on what it lacks are compiled all the same,
// and exports.lds hides them.
#ifndef PROFRT_RUNTIME_LIBC_MUSL_FUNCTIONS_H_
#define PROFRT_RUNTIME_LIBC_MUSL_FUNCTIONS_H_

#include <linux/close_range.h>
#include <pthread.h>
#include <semaphore.h>
#include <spawn.h>
#include <sys/epoll.h>
#include <sys/uio.h>

#include <cerrno>
#include <csignal>
#include <cstdio>

// musl has one namespace and no deep binding, so no call ever has these.
#define LM_ID_BASE 0
#define RTLD_DEEPBIND 0

#ifndef RWF_NOWAIT
#define RWF_NOWAIT 0x00000008
#endif

struct gaicb;

extern "C" {
int backtrace(void**, int);
int close_range(unsigned, unsigned, int) noexcept;
void closefrom(int) noexcept;
int epoll_pwait2(int, epoll_event*, int, const timespec*, const sigset_t*);
int execveat(int, const char*, char* const*, char* const*, int) noexcept;
int getaddrinfo_a(int, gaicb**, int, sigevent*);
int posix_spawn_file_actions_addclosefrom_np(posix_spawn_file_actions_t*, int) noexcept;
ssize_t preadv2(int, const iovec*, int, off_t, int);
ssize_t pwritev2(int, const iovec*, int, off_t, int);
int pthread_attr_setsigmask_np(pthread_attr_t*, const sigset_t*);
int pthread_cond_clockwait(pthread_cond_t*, pthread_mutex_t*, clockid_t, const timespec*);
int pthread_sigqueue(pthread_t, int, sigval) noexcept;
int sem_clockwait(sem_t*, clockid_t, const timespec*);
int sigblock(int) noexcept;
int sigsetmask(int) noexcept;
}

namespace profrt::libc {

// glibc/functions.h says what these mean.

using Resource = int;
using ResourceOrInt = int;
using IoctlRequest = int;
using MessageFlags = unsigned;

inline constexpr bool kSelectTellsTimeLeft = false;
inline constexpr bool kSigtimedwaitStartsOver = true;
inline constexpr bool kCancelsItsWorkers = true;

inline clockid_t ClockOf(const pthread_cond_t& condition) { return condition.__u.__i[4]; }

// The lock is the one that closing the stream takes anyway.
inline int DescriptorOf(FILE* stream) {
  const int saved_errno = errno;
  const int fd = fileno(stream);
  errno = saved_errno;
  return fd;
}

}  // namespace profrt::libc

#endif  // PROFRT_RUNTIME_LIBC_MUSL_FUNCTIONS_H_
