// The table of calls on descriptors that wall mode's signal would fail or leave half done. Each row
// says how to go on with the call; runtime/signals/repeated_call.h does the rest.

#include <algorithm>
#include <cstdarg>

#include "hooks/access.h"
#include "hooks/next.h"
#include "hooks/waits.h"
#include "runtime/lifecycle/fork.h"
#include "runtime/session/file_use.h"

namespace profrt::hooks {
namespace {

using signals::Direction;
using signals::Extent;
using Parts = std::span<const iovec>;

constexpr Direction kIn = Direction::kIn;
constexpr Direction kOut = Direction::kOut;

template <Direction kDirection>
constexpr Extent kUsualExtent = kDirection == kIn ? Extent::kLowWater : Extent::kWholeIfBlocking;

// For a call that fails with EINTR only on a socket with a timeout.
template <Direction kDirection>
constexpr auto kOnSocket = [](auto next, int fd, auto... args) {
  return signals::RepeatSocketCallIfCut(fd, kDirection, [&] { return next(fd, args...); });
};

// The buffers of a call, from its arguments after the descriptor. `single` is room for one.
Parts PartsOf(iovec& single, const void* bytes, size_t size, auto...) {
  single = {const_cast<void*>(bytes), size};
  return {&single, 1};
}
Parts PartsOf(iovec&, const iovec* parts, int count, auto...) {
  return {parts, static_cast<size_t>(count)};
}
Parts PartsOf(iovec&, const msghdr* message, int) {
  return {message->msg_iov, static_cast<size_t>(message->msg_iovlen)};
}

template <typename More, typename Function, typename... Args>
int64_t Transfer(Direction direction, Extent extent, const More& more, Function next, int fd,
                 Args... args) {
  iovec single;
  return signals::FinishTransferIfCut(
      fd, direction, extent, [&] { return PartsOf(single, args...); },
      [&] { return next(fd, args...); }, more);
}

// For read and write, and their variants. An offset of -1 is the file's own.
template <Direction kDirection>
auto AtOffset(off_t offset = -1, int flags = 0) {
  return [=](auto next, int fd, auto... args) {
    const auto more = [&](iovec rest, int64_t done) {
      if (offset < 0 && flags == 0) {
        return kDirection == kIn ? Next().read(fd, rest.iov_base, rest.iov_len)
                                 : Next().write(fd, rest.iov_base, rest.iov_len);
      }
      const auto call = kDirection == kIn ? Next().preadv2 : Next().pwritev2;
      return call(fd, &rest, 1, offset < 0 ? offset : offset + done, flags);
    };
    return Transfer(kDirection, (flags & RWF_NOWAIT) != 0 ? Extent::kAny : kUsualExtent<kDirection>,
                    more, next, fd, args...);
  };
}

// For recv and send, and their variants.
template <Direction kDirection, typename Function, typename... Args>
ssize_t WithFlags(int flags, Function next, Args... args) {
  const bool wants_all = (flags & (MSG_WAITALL | MSG_DONTWAIT)) == MSG_WAITALL;
  const auto resumed = [flags, wants_all](auto call, int fd, auto... others) {
    const auto more = [&](iovec rest, int64_t done) -> int64_t {
      if (kDirection == kOut) return Next().send(fd, rest.iov_base, rest.iov_len, flags);
      if ((flags & MSG_PEEK) == 0) return Next().recv(fd, rest.iov_base, rest.iov_len, flags);
      // Looking starts over each time.
      const int64_t seen = call(fd, others...);
      return seen < 0 ? seen : seen - done;
    };
    const bool takes_any = (flags & (MSG_DONTWAIT | MSG_OOB | MSG_ERRQUEUE)) != 0;
    const Extent extent =
        wants_all && kDirection == kIn ? Extent::kWholeOfStream : kUsualExtent<kDirection>;
    return Transfer(kDirection, takes_any ? Extent::kAny : extent, more, call, fd, others...);
  };
  // The rest could end at a passed descriptor, bring one, or meet an error that is told only once.
  return wants_all ? WatchFragile(resumed, next, args...) : Watch(resumed, next, args...);
}

// For a call that transfers `count` items. `call(done)` transfers those after the first `done`.
template <typename Call>
int64_t ResumeCounted(int fd, Direction direction, Extent extent, size_t count, const Call& call) {
  // The kernel moves no more in one call.
  constexpr size_t kMaxTransfer = 0x7ffff000;
  const iovec all = {nullptr, std::min(count, kMaxTransfer)};
  return signals::FinishTransferIfCut(
      fd, direction, extent, [&] { return Parts(&all, 1); }, [&] { return call(0); },
      [&](iovec, int64_t done) { return call(done); });
}

template <typename Function, typename Handle>
int Close(int fd, Function next, Handle handle) {
  if (fd == STDERR_FILENO && !IsInVfork()) NoteStandardErrorClosed();
  const bool may_wait = SignalMayCutWaits() && IsProfiling() && signals::MayWaitInClose(fd);
  return may_wait ? WithTimerStopped(next, handle) : next(handle);
}

}  // namespace

// NOLINTBEGIN(bugprone-reserved-identifier)

// ---- Reading ----

PROFRT_EXPORT ssize_t read(int fd, void* bytes, size_t size) {
  return Watch(AtOffset<kIn>(), Next().read, fd, bytes, size);
}

PROFRT_EXPORT ssize_t __read_chk(int fd, void* bytes, size_t size, size_t room) {
  return Watch(AtOffset<kIn>(), Next().__read_chk, fd, bytes, size, room);
}

PROFRT_EXPORT ssize_t readv(int fd, const iovec* parts, int count) {
  return Watch(AtOffset<kIn>(), Next().readv, fd, parts, count);
}

PROFRT_EXPORT ssize_t pread(int fd, void* bytes, size_t size, off_t offset) {
  return Watch(AtOffset<kIn>(offset), Next().pread, fd, bytes, size, offset);
}

PROFRT_EXPORT ssize_t __pread_chk(int fd, void* bytes, size_t size, off_t offset, size_t room) {
  return Watch(AtOffset<kIn>(offset), Next().__pread_chk, fd, bytes, size, offset, room);
}

PROFRT_EXPORT ssize_t preadv(int fd, const iovec* parts, int count, off_t offset) {
  return Watch(AtOffset<kIn>(offset), Next().preadv, fd, parts, count, offset);
}

PROFRT_EXPORT ssize_t preadv2(int fd, const iovec* parts, int count, off_t offset, int flags) {
  return Watch(AtOffset<kIn>(offset, flags), Next().preadv2, fd, parts, count, offset, flags);
}

PROFRT_EXPORT ssize_t recv(int fd, void* bytes, size_t size, int flags) {
  return WithFlags<kIn>(flags, Next().recv, fd, bytes, size, flags);
}

PROFRT_EXPORT ssize_t __recv_chk(int fd, void* bytes, size_t size, size_t room, int flags) {
  return WithFlags<kIn>(flags, Next().__recv_chk, fd, bytes, size, room, flags);
}

PROFRT_EXPORT ssize_t recvfrom(int fd, void* bytes, size_t size, int flags, sockaddr* from,
                               socklen_t* from_size) {
  return WithFlags<kIn>(flags, Next().recvfrom, fd, bytes, size, flags, from, from_size);
}

PROFRT_EXPORT ssize_t __recvfrom_chk(int fd, void* bytes, size_t size, size_t room, int flags,
                                     sockaddr* from, socklen_t* from_size) {
  return WithFlags<kIn>(flags, Next().__recvfrom_chk, fd, bytes, size, room, flags, from,
                        from_size);
}

PROFRT_EXPORT ssize_t recvmsg(int fd, msghdr* message, int flags) {
  return WithFlags<kIn>(flags, Next().recvmsg, fd, message, flags);
}

PROFRT_EXPORT int recvmmsg(int fd, mmsghdr* messages, unsigned count, libc::MessageFlags flags,
                           timespec* timeout) {
  const auto resumed = [=](auto next, auto...) {
    const bool takes_any = (flags & (MSG_DONTWAIT | MSG_WAITFORONE)) != 0;
    const auto call = [&](size_t done) {
      const bool is_over = done != 0 && timeout != nullptr && ToNanos(*timeout) == 0;
      return is_over ? 0 : next(fd, messages + done, count - done, flags, timeout);
    };
    return ResumeCounted(fd, kIn, takes_any ? Extent::kAny : Extent::kWholeIfBlocking, count, call);
  };
  return Watch(resumed, Next().recvmmsg, fd, messages, count, flags, timeout);
}

PROFRT_EXPORT ssize_t getrandom(void* bytes, size_t size, unsigned flags) {
  const auto resumed = [=](auto next, auto...) {
    return ResumeCounted(-1, kIn, Extent::kWhole, size, [&](size_t done) {
      return next(static_cast<char*>(bytes) + done, size - done, flags);
    });
  };
  return Watch(resumed, Next().getrandom, bytes, size, flags);
}

// ---- Writing ----

PROFRT_EXPORT ssize_t write(int fd, const void* bytes, size_t size) {
  return Watch(AtOffset<kOut>(), Next().write, fd, bytes, size);
}

PROFRT_EXPORT ssize_t writev(int fd, const iovec* parts, int count) {
  return Watch(AtOffset<kOut>(), Next().writev, fd, parts, count);
}

PROFRT_EXPORT ssize_t pwrite(int fd, const void* bytes, size_t size, off_t offset) {
  return Watch(AtOffset<kOut>(offset), Next().pwrite, fd, bytes, size, offset);
}

PROFRT_EXPORT ssize_t pwritev(int fd, const iovec* parts, int count, off_t offset) {
  return Watch(AtOffset<kOut>(offset), Next().pwritev, fd, parts, count, offset);
}

PROFRT_EXPORT ssize_t pwritev2(int fd, const iovec* parts, int count, off_t offset, int flags) {
  return Watch(AtOffset<kOut>(offset, flags), Next().pwritev2, fd, parts, count, offset, flags);
}

PROFRT_EXPORT ssize_t send(int fd, const void* bytes, size_t size, int flags) {
  return WithFlags<kOut>(flags, Next().send, fd, bytes, size, flags);
}

PROFRT_EXPORT ssize_t sendto(int fd, const void* bytes, size_t size, int flags, const sockaddr* to,
                             socklen_t to_size) {
  return WithFlags<kOut>(flags, Next().sendto, fd, bytes, size, flags, to, to_size);
}

PROFRT_EXPORT ssize_t sendmsg(int fd, const msghdr* message, int flags) {
  return WithFlags<kOut>(flags, Next().sendmsg, fd, message, flags);
}

// ---- Connections ----

PROFRT_EXPORT int accept(int fd, sockaddr* peer, socklen_t* peer_size) {
  return Watch(kOnSocket<kIn>, Next().accept, fd, peer, peer_size);
}

PROFRT_EXPORT int accept4(int fd, sockaddr* peer, socklen_t* peer_size, int flags) {
  return Watch(kOnSocket<kIn>, Next().accept4, fd, peer, peer_size, flags);
}

PROFRT_EXPORT int connect(int fd, const sockaddr* peer, socklen_t peer_size) {
  return Watch(kOnSocket<Direction::kConnect>, Next().connect, fd, peer, peer_size);
}

// ---- Calls that cannot be resumed ----

// A lingering socket, or a terminal that is draining, is gone once a signal has ended the wait.
PROFRT_EXPORT int close(int fd) { return SparesFromClose(fd) ? 0 : Close(fd, Next().close, fd); }

PROFRT_EXPORT int fclose(FILE* stream) {
  return Close(libc::DescriptorOf(stream), Next().fclose, stream);
}

// A message that is half sent counts as sent.
PROFRT_EXPORT int sendmmsg(int fd, mmsghdr* messages, unsigned count, libc::MessageFlags flags) {
  return WatchFragile(kOnSocket<kOut>, Next().sendmmsg, fd, messages, count, flags);
}

PROFRT_EXPORT ssize_t sendfile(int fd, int from, off_t* offset, size_t size) noexcept {
  return WithTimerStopped(Next().sendfile, fd, from, offset, size);
}

PROFRT_EXPORT int ioctl(int fd, libc::IoctlRequest request, ...) noexcept {
  va_list rest;
  va_start(rest, request);
  void* const arg = va_arg(rest, void*);
  va_end(rest);
  const bool is_quick = request == FIONREAD || request == FIONBIO;
  return is_quick ? Next().ioctl(fd, request, arg)
                  : WithTimerStopped(Next().ioctl, fd, request, arg);
}

PROFRT_EXPORT ssize_t splice(int from, off_t* from_offset, int to, off_t* to_offset, size_t size,
                             unsigned flags) {
  return WatchFragile(kAgain, Next().splice, from, from_offset, to, to_offset, size, flags);
}

PROFRT_EXPORT ssize_t copy_file_range(int from, off_t* from_offset, int to, off_t* to_offset,
                                      size_t size, unsigned flags) {
  return WithTimerStopped(Next().copy_file_range, from, from_offset, to, to_offset, size, flags);
}

// On tmpfs, older kernels undo all of one that a signal meets.
PROFRT_EXPORT int fallocate(int fd, int mode, off_t offset, off_t size) {
  return WithTimerStopped(Next().fallocate, fd, mode, offset, size);
}

PROFRT_EXPORT int posix_fallocate(int fd, off_t offset, off_t size) {
  return WithTimerStopped(Next().posix_fallocate, fd, offset, size);
}

// NOLINTEND(bugprone-reserved-identifier)

}  // namespace profrt::hooks

PROFRT_ALIAS(pread64, pread);
PROFRT_ALIAS(__pread64_chk, __pread_chk);
PROFRT_ALIAS(preadv64, preadv);
PROFRT_ALIAS(preadv64v2, preadv2);
PROFRT_ALIAS(pwrite64, pwrite);
PROFRT_ALIAS(pwritev64, pwritev);
PROFRT_ALIAS(pwritev64v2, pwritev2);
PROFRT_ALIAS(sendfile64, sendfile);
PROFRT_ALIAS(fallocate64, fallocate);
PROFRT_ALIAS(posix_fallocate64, posix_fallocate);
