// The table of waits. Each row says how to make the call for the time that is left, if wall mode's
// signal cuts it short; runtime/signals/repeated_call.h does the rest.

#include "hooks/waits.h"

#include "hooks/next.h"
#include "hooks/readable.h"
#include "hooks/signal.h"

namespace profrt::hooks {
namespace {

using Left = const timespec*;

// Returns 0 or an errno value. `rest` is often the duration itself, which must stay as it is unless
// the host's own signal comes.
int ResumeSleep(clockid_t clock, int flags, const timespec* time, timespec* rest) {
  const int saved_errno = errno;
  const bool is_absolute = (flags & TIMER_ABSTIME) != 0;
  timespec unslept = {};
  const auto call = [&](Left left) {
    return Outcome(Next().clock_nanosleep(clock, flags, is_absolute ? time : left, &unslept));
  };
  // Setting the time of day does not change a relative sleep.
  const int64_t result = signals::RepeatWaitIfCut(
      is_absolute ? nullptr : time, clock == CLOCK_REALTIME ? CLOCK_MONOTONIC : clock, call);
  const int error = result == 0 ? 0 : errno;
  errno = saved_errno;
  if (error != EINTR || is_absolute || rest == nullptr) return error;
  if (IsBad<timespec>(SyscallArg(rest))) return EFAULT;
  *rest = unslept;
  return error;
}

int Sleep(timespec duration, timespec* rest) {
  return Outcome(ResumeSleep(CLOCK_REALTIME, 0, &duration, rest));
}

}  // namespace

// NOLINTBEGIN(bugprone-reserved-identifier)

// ---- Sleeping ----

PROFRT_EXPORT int nanosleep(const timespec* duration, timespec* rest) {
  return Watch([](auto, auto... args) { return Outcome(ResumeSleep(CLOCK_REALTIME, 0, args...)); },
               Next().nanosleep, duration, rest);
}

PROFRT_EXPORT int clock_nanosleep(clockid_t clock, int flags, const timespec* time,
                                  timespec* rest) {
  return Watch([](auto, auto... args) { return ResumeSleep(args...); }, Next().clock_nanosleep,
               clock, flags, time, rest);
}

PROFRT_EXPORT unsigned sleep(unsigned seconds) {
  const auto resumed = [](auto, unsigned whole) {
    timespec rest = {};
    return Sleep({whole, 0}, &rest) == 0 ? 0 : rest.tv_sec;
  };
  return Watch(resumed, Next().sleep, seconds);
}

PROFRT_EXPORT int usleep(useconds_t microseconds) {
  return Watch([](auto, int64_t whole) { return Sleep(ToTimespec(whole * 1000), nullptr); },
               Next().usleep, microseconds);
}

PROFRT_EXPORT int thrd_sleep(const timespec* duration, timespec* rest) {
  const auto resumed = [](auto, auto... args) {
    const int error = ResumeSleep(CLOCK_REALTIME, 0, args...);
    if (error == 0) return 0;
    return error == EINTR ? -1 : -2;
  };
  return Watch(resumed, Next().thrd_sleep, duration, rest);
}

PROFRT_EXPORT int pause() { return Watch(kAgain, Next().pause); }

// ---- Descriptors ----

PROFRT_EXPORT int tcdrain(int fd) { return Watch(kAgain, Next().tcdrain, fd); }

PROFRT_EXPORT int poll(pollfd* fds, nfds_t count, int timeout_ms) {
  return Watch(kForMillisecondsLeft<2>, Next().poll, fds, count, timeout_ms);
}

PROFRT_EXPORT int __poll_chk(pollfd* fds, nfds_t count, int timeout_ms, size_t size) {
  return Watch(kForMillisecondsLeft<2>, Next().__poll_chk, fds, count, timeout_ms, size);
}

PROFRT_EXPORT int ppoll(pollfd* fds, nfds_t count, const timespec* timeout, const sigset_t* mask) {
  sigset_t copy;
  return Watch(kForTimeLeft<2>, Next().ppoll, fds, count, timeout, WithoutOurs(mask, copy));
}

PROFRT_EXPORT int __ppoll_chk(pollfd* fds, nfds_t count, const timespec* timeout,
                              const sigset_t* mask, size_t size) {
  sigset_t copy;
  return Watch(kForTimeLeft<2>, Next().__ppoll_chk, fds, count, timeout, WithoutOurs(mask, copy),
               size);
}

PROFRT_EXPORT int select(int count, fd_set* in, fd_set* out, fd_set* errors, timeval* timeout) {
  const auto resumed = [=](auto next, auto... args) -> int64_t {
    if (libc::kSelectTellsTimeLeft || timeout == nullptr) return kAgain(next, args...);
    constexpr int64_t kMicrosPerSecond = 1'000'000;
    const timespec whole = {timeout->tv_sec + timeout->tv_usec / kMicrosPerSecond,
                            timeout->tv_usec % kMicrosPerSecond * 1000};
    return signals::RepeatWaitIfCut(&whole, CLOCK_MONOTONIC, [&](Left left) {
      timeval rest = {left->tv_sec, (left->tv_nsec + 999) / 1000};
      return next(count, in, out, errors, left == &whole ? timeout : &rest);
    });
  };
  return Watch(resumed, Next().select, count, in, out, errors, timeout);
}

PROFRT_EXPORT int pselect(int count, fd_set* in, fd_set* out, fd_set* errors,
                          const timespec* timeout, const sigset_t* mask) {
  sigset_t copy;
  return Watch(kForTimeLeft<4>, Next().pselect, count, in, out, errors, timeout,
               WithoutOurs(mask, copy));
}

PROFRT_EXPORT int epoll_wait(int fd, epoll_event* events, int count, int timeout_ms) {
  return Watch(kForMillisecondsLeft<3>, Next().epoll_wait, fd, events, count, timeout_ms);
}

PROFRT_EXPORT int epoll_pwait(int fd, epoll_event* events, int count, int timeout_ms,
                              const sigset_t* mask) {
  sigset_t copy;
  return Watch(kForMillisecondsLeft<3>, Next().epoll_pwait, fd, events, count, timeout_ms,
               WithoutOurs(mask, copy));
}

PROFRT_EXPORT int epoll_pwait2(int fd, epoll_event* events, int count, const timespec* timeout,
                               const sigset_t* mask) {
  sigset_t copy;
  return Watch(kForTimeLeft<3>, Next().epoll_pwait2, fd, events, count, timeout,
               WithoutOurs(mask, copy));
}

// ---- Signals ----

PROFRT_EXPORT int sigsuspend(const sigset_t* mask) {
  sigset_t copy;
  return Watch(kAgain, Next().sigsuspend, WithoutOurs(mask, copy));
}

PROFRT_EXPORT int __xpg_sigpause(int signo) { return Watch(kAgain, Next().__xpg_sigpause, signo); }

PROFRT_EXPORT int sigtimedwait(const sigset_t* set, siginfo_t* info, const timespec* timeout) {
  sigset_t copy;
  if (libc::kSigtimedwaitStartsOver && timeout != nullptr)
    return WatchFragile(kByItself, Next().sigtimedwait, WithoutOurs(set, copy), info, timeout);
  return Watch(kForTimeLeft<2>, Next().sigtimedwait, WithoutOurs(set, copy), info, timeout);
}

PROFRT_EXPORT int sigwaitinfo(const sigset_t* set, siginfo_t* info) {
  return sigtimedwait(set, info, nullptr);
}

PROFRT_EXPORT int sigwait(const sigset_t* set, int* signo) {
  sigset_t copy;
  return Watch(kByItself, Next().sigwait, WithoutOurs(set, copy), signo);
}

// ---- Other threads ----

// exports.lds gives these two a version, so that programs built for the older ones keep those.
PROFRT_EXPORT int pthread_cond_wait(pthread_cond_t* condition, pthread_mutex_t* mutex) {
  return Watch(kByItself, Next().pthread_cond_wait, condition, mutex);
}

PROFRT_EXPORT int pthread_cond_timedwait(pthread_cond_t* condition, pthread_mutex_t* mutex,
                                         const timespec* deadline) {
  return Watch(kByItself, Next().pthread_cond_timedwait, condition, mutex, deadline);
}

PROFRT_EXPORT int pthread_cond_clockwait(pthread_cond_t* condition, pthread_mutex_t* mutex,
                                         clockid_t clock, const timespec* deadline) {
  return Watch(kByItself, Next().pthread_cond_clockwait, condition, mutex, clock, deadline);
}

PROFRT_EXPORT int cnd_wait(cnd_t* condition, mtx_t* mutex) {
  return Watch(kByItself, Next().cnd_wait, condition, mutex);
}

PROFRT_EXPORT int cnd_timedwait(cnd_t* condition, mtx_t* mutex, const timespec* deadline) {
  return Watch(kByItself, Next().cnd_timedwait, condition, mutex, deadline);
}

PROFRT_EXPORT int pthread_barrier_wait(pthread_barrier_t* barrier) noexcept {
  return Watch(kByItself, Next().pthread_barrier_wait, barrier);
}

PROFRT_EXPORT int sem_wait(sem_t* semaphore) {
  return Watch(kByItself, Next().sem_wait, semaphore);
}

PROFRT_EXPORT int sem_timedwait(sem_t* semaphore, const timespec* deadline) {
  return Watch(kAgain, Next().sem_timedwait, semaphore, deadline);
}

PROFRT_EXPORT int sem_clockwait(sem_t* semaphore, clockid_t clock, const timespec* deadline) {
  return Watch(kAgain, Next().sem_clockwait, semaphore, clock, deadline);
}

// ---- System V objects, and asynchronous I/O ----

PROFRT_EXPORT int semop(int id, sembuf* operations, size_t count) noexcept {
  return Watch(kAgain, Next().semop, id, operations, count);
}

PROFRT_EXPORT int semtimedop(int id, sembuf* operations, size_t count,
                             const timespec* timeout) noexcept {
  return Watch(kForTimeLeft<3>, Next().semtimedop, id, operations, count, timeout);
}

PROFRT_EXPORT ssize_t msgrcv(int id, void* message, size_t size, long type, int flags) {
  return Watch(kAgain, Next().msgrcv, id, message, size, type, flags);
}

PROFRT_EXPORT int msgsnd(int id, const void* message, size_t size, int flags) {
  return Watch(kAgain, Next().msgsnd, id, message, size, flags);
}

PROFRT_EXPORT int aio_suspend(const aiocb* const* list, int count, const timespec* timeout) {
  return Watch(kForTimeLeft<2>, Next().aio_suspend, list, count, timeout);
}

// NOLINTEND(bugprone-reserved-identifier)

}  // namespace profrt::hooks

PROFRT_ALIAS(aio_suspend64, aio_suspend);
