// The table of calls that a signal cuts short even under SA_RESTART. Each row says how to make the
// call for the time that is left; runtime/signals/resume.h does the rest.

#include "hooks/waits.h"

#include <algorithm>
#include <climits>

#include "hooks/next.h"
#include "hooks/signal.h"
#include "runtime/signals/resume.h"

namespace profrt::hooks {
namespace {

using signals::Direction;
using signals::Extent;
using Left = const timespec*;

template <typename Call>
auto Wait(Left timeout, const Call& call, clockid_t clock = CLOCK_MONOTONIC) {
  if (!may_be_woken) [[likely]]
    return call(timeout);
  return static_cast<decltype(call(timeout))>(signals::ResumeWait(timeout, clock, call));
}

// For a wait with no timeout or an absolute one.
template <typename Function, typename... Args>
auto WaitAgain(Function next, Args... args) {
  return Wait(nullptr, [=](Left) { return next(args...); });
}

// Out of line, so that a hook outside wall mode needs no frame.
template <typename Call>
[[gnu::noinline]] int ResumeMilliseconds(int timeout_ms, Call call) {
  constexpr int64_t kNanosPerMilli = 1'000'000;
  const timespec timeout = ToTimespec(timeout_ms * kNanosPerMilli);
  return Wait(timeout_ms < 0 ? nullptr : &timeout, [&](Left left) {
    return call(left == nullptr
                    ? timeout_ms
                    : static_cast<int>((ToNanos(*left) + kNanosPerMilli - 1) / kNanosPerMilli));
  });
}

template <typename Call>
int WaitMilliseconds(int timeout_ms, Call call) {
  return may_be_woken ? ResumeMilliseconds(timeout_ms, call) : call(timeout_ms);
}

// Returns 0 or an errno value. `rest` is often the duration itself, which must stay as it is unless
// the host's own signal comes.
[[gnu::noinline]] int ResumeSleep(clockid_t clock, int flags, const timespec* time,
                                  timespec* rest) {
  const int saved_errno = errno;
  const bool is_absolute = (flags & TIMER_ABSTIME) != 0;
  timespec unslept = {};
  const auto call = [&](Left left) {
    return Outcome(Next().clock_nanosleep(clock, flags, is_absolute ? time : left, &unslept));
  };
  // Setting the time of day does not change a relative sleep.
  const int result =
      Wait(is_absolute ? nullptr : time, call, clock == CLOCK_REALTIME ? CLOCK_MONOTONIC : clock);
  const int error = result == 0 ? 0 : errno;
  if (error == EINTR && !is_absolute && rest != nullptr) *rest = unslept;
  errno = saved_errno;
  return error;
}

int Sleep(timespec duration, timespec* rest) {
  return Outcome(ResumeSleep(CLOCK_REALTIME, 0, &duration, rest));
}

template <typename Function, typename... Args>
[[gnu::noinline]] auto ResumeOnSocket(Direction direction, Function next, int fd, Args... args) {
  return static_cast<decltype(next(fd, args...))>(
      signals::ResumeSocketCall(fd, direction, [&] { return next(fd, args...); }));
}

template <typename Function, typename... Args>
auto OnSocket(Direction direction, Function next, int fd, Args... args) {
  return may_be_woken ? ResumeOnSocket(direction, next, fd, args...) : next(fd, args...);
}

// For a call that blocks until all of `parts` is transferred. `flags` is null if it takes none.
template <typename Function, typename... Args>
[[gnu::noinline]] ssize_t Transfer(Direction direction, std::span<const iovec> parts,
                                   const int* flags, Function next, int fd, Args... args) {
  const bool is_in = direction == Direction::kIn;
  const bool may_be_short =
      flags != nullptr && ((*flags & MSG_DONTWAIT) != 0 ||
                           (is_in && (*flags & (MSG_WAITALL | MSG_PEEK)) != MSG_WAITALL));
  if (may_be_short) return ResumeOnSocket(direction, next, fd, args...);
  Extent extent = Extent::kWholeIfBlocking;
  if (is_in) extent = flags != nullptr ? Extent::kWholeFromStream : Extent::kWholeFromDevice;
  return signals::ResumeTransfer(
      fd, direction, extent, parts, [&] { return next(fd, args...); },
      [&](char* bytes, size_t size) {
        if (flags == nullptr)
          return is_in ? Next().read(fd, bytes, size) : Next().write(fd, bytes, size);
        return is_in ? Next().recv(fd, bytes, size, *flags) : Next().send(fd, bytes, size, *flags);
      });
}

// The same for one buffer, which is the call's first two arguments after the descriptor.
template <Direction kDirection, typename Function, typename Buffer, typename... Args>
[[gnu::noinline]] ssize_t ResumeWhole(std::optional<int> flags, Function next, int fd, Buffer bytes,
                                      size_t size, Args... args) {
  const iovec part = {const_cast<void*>(bytes), size};
  return Transfer(kDirection, {&part, 1}, flags ? &*flags : nullptr, next, fd, bytes, size,
                  args...);
}

template <Direction kDirection, typename Function, typename... Args>
ssize_t Whole(std::optional<int> flags, Function next, Args... args) {
  return may_be_woken ? ResumeWhole<kDirection>(flags, next, args...) : next(args...);
}

// For a call that transfers `count` items. `call(done)` transfers those after the first `done`.
template <typename Call>
[[gnu::noinline]] int64_t ResumeCounted(int fd, Direction direction, Extent extent, size_t count,
                                        Call call) {
  // The kernel moves no more in one call.
  constexpr size_t kMaxTransfer = 0x7ffff000;
  const iovec all = {nullptr, std::min(count, kMaxTransfer)};
  return signals::ResumeTransfer(
      fd, direction, extent, {&all, 1}, [&] { return call(0); },
      [&](char*, size_t left) { return call(all.iov_len - left); });
}

constexpr Direction kIn = Direction::kIn;
constexpr Direction kOut = Direction::kOut;

}  // namespace

// NOLINTBEGIN(bugprone-reserved-identifier)

// ---- Sleeping ----

PROFRT_EXPORT int nanosleep(const timespec* duration, timespec* rest) {
  return may_be_woken ? Outcome(ResumeSleep(CLOCK_REALTIME, 0, duration, rest))
                      : Next().nanosleep(duration, rest);
}

PROFRT_EXPORT int clock_nanosleep(clockid_t clock, int flags, const timespec* time,
                                  timespec* rest) {
  return may_be_woken ? ResumeSleep(clock, flags, time, rest)
                      : Next().clock_nanosleep(clock, flags, time, rest);
}

PROFRT_EXPORT unsigned sleep(unsigned seconds) {
  if (!may_be_woken) return Next().sleep(seconds);
  timespec rest = {};
  return Sleep({seconds, 0}, &rest) == 0 ? 0 : static_cast<unsigned>(rest.tv_sec);
}

PROFRT_EXPORT int usleep(useconds_t microseconds) {
  return may_be_woken ? Sleep(ToTimespec(int64_t{microseconds} * 1000), nullptr)
                      : Next().usleep(microseconds);
}

PROFRT_EXPORT int thrd_sleep(const timespec* duration, timespec* rest) {
  if (!may_be_woken) return Next().thrd_sleep(duration, rest);
  const int error = ResumeSleep(CLOCK_REALTIME, 0, duration, rest);
  if (error == 0) return 0;
  return error == EINTR ? -1 : -2;
}

PROFRT_EXPORT int pause() { return WaitAgain(Next().pause); }

// ---- Descriptors ----

PROFRT_EXPORT int tcdrain(int fd) { return WaitAgain(Next().tcdrain, fd); }

PROFRT_EXPORT int poll(pollfd* fds, nfds_t count, int timeout_ms) {
  return WaitMilliseconds(timeout_ms, [=](int left) { return Next().poll(fds, count, left); });
}

PROFRT_EXPORT int __poll_chk(pollfd* fds, nfds_t count, int timeout_ms, size_t size) {
  return WaitMilliseconds(timeout_ms,
                          [=](int left) { return Next().__poll_chk(fds, count, left, size); });
}

PROFRT_EXPORT int ppoll(pollfd* fds, nfds_t count, const timespec* timeout, const sigset_t* mask) {
  sigset_t copy;
  mask = WithoutOurs(mask, copy);
  return Wait(timeout, [=](Left left) { return Next().ppoll(fds, count, left, mask); });
}

PROFRT_EXPORT int __ppoll_chk(pollfd* fds, nfds_t count, const timespec* timeout,
                              const sigset_t* mask, size_t size) {
  sigset_t copy;
  mask = WithoutOurs(mask, copy);
  return Wait(timeout, [=](Left left) { return Next().__ppoll_chk(fds, count, left, mask, size); });
}

PROFRT_EXPORT int select(int count, fd_set* in, fd_set* out, fd_set* errors, timeval* timeout) {
  constexpr int64_t kMicrosPerSecond = 1'000'000;
  if (!may_be_woken || timeout == nullptr)
    return WaitAgain(Next().select, count, in, out, errors, timeout);
  const timespec whole = {timeout->tv_sec + timeout->tv_usec / kMicrosPerSecond,
                          timeout->tv_usec % kMicrosPerSecond * 1000};
  return Wait(&whole, [&](Left left) {
    if (left != &whole) *timeout = {left->tv_sec, (left->tv_nsec + 999) / 1000};
    return Next().select(count, in, out, errors, timeout);
  });
}

PROFRT_EXPORT int pselect(int count, fd_set* in, fd_set* out, fd_set* errors,
                          const timespec* timeout, const sigset_t* mask) {
  sigset_t copy;
  mask = WithoutOurs(mask, copy);
  return Wait(timeout,
              [=](Left left) { return Next().pselect(count, in, out, errors, left, mask); });
}

PROFRT_EXPORT int epoll_wait(int fd, epoll_event* events, int count, int timeout_ms) {
  return WaitMilliseconds(timeout_ms,
                          [=](int left) { return Next().epoll_wait(fd, events, count, left); });
}

PROFRT_EXPORT int epoll_pwait(int fd, epoll_event* events, int count, int timeout_ms,
                              const sigset_t* mask) {
  sigset_t copy;
  mask = WithoutOurs(mask, copy);
  return WaitMilliseconds(
      timeout_ms, [=](int left) { return Next().epoll_pwait(fd, events, count, left, mask); });
}

PROFRT_EXPORT int epoll_pwait2(int fd, epoll_event* events, int count, const timespec* timeout,
                               const sigset_t* mask) {
  sigset_t copy;
  mask = WithoutOurs(mask, copy);
  return Wait(timeout,
              [=](Left left) { return Next().epoll_pwait2(fd, events, count, left, mask); });
}

// ---- Signals ----

PROFRT_EXPORT int sigsuspend(const sigset_t* mask) {
  sigset_t copy;
  return WaitAgain(Next().sigsuspend, WithoutOurs(mask, copy));
}

PROFRT_EXPORT int __xpg_sigpause(int signo) { return WaitAgain(Next().__xpg_sigpause, signo); }

PROFRT_EXPORT int sigtimedwait(const sigset_t* set, siginfo_t* info, const timespec* timeout) {
  sigset_t copy;
  set = WithoutOurs(set, copy);
  return Wait(timeout, [=](Left left) { return Next().sigtimedwait(set, info, left); });
}

PROFRT_EXPORT int sigwaitinfo(const sigset_t* set, siginfo_t* info) {
  return sigtimedwait(set, info, nullptr);
}

// ---- Semaphores and queues ----

PROFRT_EXPORT int sem_timedwait(sem_t* semaphore, const timespec* deadline) {
  return WaitAgain(Next().sem_timedwait, semaphore, deadline);
}

PROFRT_EXPORT int sem_clockwait(sem_t* semaphore, clockid_t clock, const timespec* deadline) {
  return WaitAgain(Next().sem_clockwait, semaphore, clock, deadline);
}

PROFRT_EXPORT int semop(int id, sembuf* operations, size_t count) noexcept {
  return WaitAgain(Next().semop, id, operations, count);
}

PROFRT_EXPORT int semtimedop(int id, sembuf* operations, size_t count,
                             const timespec* timeout) noexcept {
  return Wait(timeout, [=](Left left) { return Next().semtimedop(id, operations, count, left); });
}

PROFRT_EXPORT ssize_t msgrcv(int id, void* message, size_t size, long type, int flags) {
  return WaitAgain(Next().msgrcv, id, message, size, type, flags);
}

PROFRT_EXPORT int msgsnd(int id, const void* message, size_t size, int flags) {
  return WaitAgain(Next().msgsnd, id, message, size, flags);
}

PROFRT_EXPORT int aio_suspend(const aiocb* const* list, int count, const timespec* timeout) {
  return Wait(timeout, [=](Left left) { return Next().aio_suspend(list, count, left); });
}

// ---- Sockets with a timeout, and transfers that a signal would leave half done ----

PROFRT_EXPORT ssize_t read(int fd, void* bytes, size_t size) {
  return Whole<kIn>(std::nullopt, Next().read, fd, bytes, size);
}

PROFRT_EXPORT ssize_t __read_chk(int fd, void* bytes, size_t size, size_t room) {
  return Whole<kIn>(std::nullopt, Next().__read_chk, fd, bytes, size, room);
}

PROFRT_EXPORT ssize_t readv(int fd, const iovec* parts, int count) {
  if (!may_be_woken || count < 0) return Next().readv(fd, parts, count);
  return Transfer(kIn, {parts, static_cast<size_t>(count)}, nullptr, Next().readv, fd, parts,
                  count);
}

PROFRT_EXPORT ssize_t recv(int fd, void* bytes, size_t size, int flags) {
  return Whole<kIn>(flags, Next().recv, fd, bytes, size, flags);
}

PROFRT_EXPORT ssize_t __recv_chk(int fd, void* bytes, size_t size, size_t room, int flags) {
  return Whole<kIn>(flags, Next().__recv_chk, fd, bytes, size, room, flags);
}

PROFRT_EXPORT ssize_t recvfrom(int fd, void* bytes, size_t size, int flags, sockaddr* from,
                               socklen_t* from_size) {
  return Whole<kIn>(flags, Next().recvfrom, fd, bytes, size, flags, from, from_size);
}

PROFRT_EXPORT ssize_t __recvfrom_chk(int fd, void* bytes, size_t size, size_t room, int flags,
                                     sockaddr* from, socklen_t* from_size) {
  return Whole<kIn>(flags, Next().__recvfrom_chk, fd, bytes, size, room, flags, from, from_size);
}

PROFRT_EXPORT ssize_t recvmsg(int fd, msghdr* message, int flags) {
  if (!may_be_woken || message == nullptr) return Next().recvmsg(fd, message, flags);
  return Transfer(kIn, {message->msg_iov, message->msg_iovlen}, &flags, Next().recvmsg, fd, message,
                  flags);
}

PROFRT_EXPORT int recvmmsg(int fd, mmsghdr* messages, unsigned count, int flags,
                           timespec* timeout) {
  if (!may_be_woken || (flags & (MSG_DONTWAIT | MSG_WAITFORONE)) != 0) {
    return OnSocket(kIn, Next().recvmmsg, fd, messages, count, flags, timeout);
  }
  return static_cast<int>(ResumeCounted(fd, kIn, Extent::kWholeIfBlocking, count, [=](size_t done) {
    const bool is_over = done != 0 && timeout != nullptr && ToNanos(*timeout) == 0;
    return is_over ? 0 : Next().recvmmsg(fd, messages + done, count - done, flags, timeout);
  }));
}

PROFRT_EXPORT int accept(int fd, sockaddr* peer, socklen_t* peer_size) {
  return OnSocket(kIn, Next().accept, fd, peer, peer_size);
}

PROFRT_EXPORT int accept4(int fd, sockaddr* peer, socklen_t* peer_size, int flags) {
  return OnSocket(kIn, Next().accept4, fd, peer, peer_size, flags);
}

PROFRT_EXPORT int connect(int fd, const sockaddr* peer, socklen_t peer_size) {
  return OnSocket(Direction::kConnect, Next().connect, fd, peer, peer_size);
}

PROFRT_EXPORT ssize_t write(int fd, const void* bytes, size_t size) {
  return Whole<kOut>(std::nullopt, Next().write, fd, bytes, size);
}

PROFRT_EXPORT ssize_t writev(int fd, const iovec* parts, int count) {
  if (!may_be_woken || count < 0) return Next().writev(fd, parts, count);
  return Transfer(kOut, {parts, static_cast<size_t>(count)}, nullptr, Next().writev, fd, parts,
                  count);
}

PROFRT_EXPORT ssize_t send(int fd, const void* bytes, size_t size, int flags) {
  return Whole<kOut>(flags, Next().send, fd, bytes, size, flags);
}

PROFRT_EXPORT ssize_t sendto(int fd, const void* bytes, size_t size, int flags, const sockaddr* to,
                             socklen_t to_size) {
  return Whole<kOut>(flags, Next().sendto, fd, bytes, size, flags, to, to_size);
}

PROFRT_EXPORT ssize_t sendmsg(int fd, const msghdr* message, int flags) {
  if (!may_be_woken || message == nullptr) return Next().sendmsg(fd, message, flags);
  return Transfer(kOut, {message->msg_iov, message->msg_iovlen}, &flags, Next().sendmsg, fd,
                  message, flags);
}

PROFRT_EXPORT int sendmmsg(int fd, mmsghdr* messages, unsigned count, int flags) {
  if (!may_be_woken || (flags & MSG_DONTWAIT) != 0)
    return Next().sendmmsg(fd, messages, count, flags);
  return static_cast<int>(ResumeCounted(
      fd, kOut, Extent::kWholeIfBlocking, count,
      [=](size_t done) { return Next().sendmmsg(fd, messages + done, count - done, flags); }));
}

PROFRT_EXPORT ssize_t sendfile(int fd, int from, off_t* offset, size_t size) noexcept {
  if (!may_be_woken) return Next().sendfile(fd, from, offset, size);
  return ResumeCounted(fd, kOut, Extent::kWholeIfBlocking, size,
                       [=](size_t done) { return Next().sendfile(fd, from, offset, size - done); });
}

PROFRT_EXPORT ssize_t getrandom(void* bytes, size_t size, unsigned flags) {
  if (!may_be_woken) return Next().getrandom(bytes, size, flags);
  return ResumeCounted(-1, kIn, Extent::kWhole, size, [=](size_t done) {
    return Next().getrandom(static_cast<char*>(bytes) + done, size - done, flags);
  });
}

// NOLINTEND(bugprone-reserved-identifier)

}  // namespace profrt::hooks

PROFRT_ALIAS(aio_suspend64, aio_suspend);
PROFRT_ALIAS(sendfile64, sendfile);
