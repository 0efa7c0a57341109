#include "runtime/signals/resume.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include <algorithm>
#include <cerrno>

#include "runtime/base/syscall.h"
#include "runtime/signals/host_signals.h"

namespace profrt::signals {
namespace {

// Watches a call, and each repeat of it.
class Attempts {
 public:
  Attempts(clockid_t clock, bool is_timed)
      : clock_(clock), start_ns_(is_timed ? Now() : 0), before_(interruptions), errno_(errno) {}

  // Whether we, and not the host, interrupted the last attempt.
  bool WasCutShort() {
    std::atomic_signal_fence(std::memory_order_seq_cst);
    const bool by_us = interruptions.ours != before_.ours;
    before_.ours = interruptions.ours;
    return by_us && interruptions.hosts == before_.hosts;
  }

  bool ShouldRepeat(int64_t result) {
    if (result >= 0 || errno != EINTR || !WasCutShort()) return false;
    errno = errno_;
    return true;
  }

  timespec Left(timespec timeout) const {
    const timespec passed = ToTimespec(std::max<int64_t>(Now() - start_ns_, 0));
    timeout.tv_sec -= passed.tv_sec;
    timeout.tv_nsec -= passed.tv_nsec;
    if (timeout.tv_nsec < 0) timeout = {timeout.tv_sec - 1, timeout.tv_nsec + kNanosPerSecond};
    return timeout.tv_sec < 0 ? timespec{} : timeout;
  }

 private:
  int64_t Now() const {
    timespec now = {};
    clock_gettime(clock_, &now);
    return ToNanos(now);
  }

  clockid_t clock_;
  int64_t start_ns_;
  Interruptions before_;
  int errno_;
};

bool IsZero(const timespec& time) { return time.tv_sec == 0 && time.tv_nsec == 0; }

// Zero if there is none.
timespec SocketTimeout(int fd, Direction direction) {
  timeval timeout = {};
  socklen_t size = sizeof timeout;
  Syscall(SYS_getsockopt, fd, SOL_SOCKET, direction == Direction::kIn ? SO_RCVTIMEO : SO_SNDTIMEO,
          &timeout, &size);
  return {timeout.tv_sec, timeout.tv_usec * 1000};
}

// -1 if it is not a socket.
int SocketOption(int fd, int option) {
  int value = -1;
  socklen_t size = sizeof value;
  Syscall(SYS_getsockopt, fd, SOL_SOCKET, option, &value, &size);
  return value;
}

// Whether a short result can only mean that a signal came, or that the next call will say why.
bool ShouldBeWhole(int fd, Extent extent) {
  if (extent == Extent::kWhole) return true;
  if (extent == Extent::kWholeFromDevice) {
    constexpr unsigned kMemoryDevices = 1;  // Such as /dev/zero and /dev/urandom.
    struct stat status = {};
    Syscall(SYS_fstat, fd, &status);
    return S_ISCHR(status.st_mode) && major(status.st_rdev) == kMemoryDevices;
  }
  const int64_t flags = Syscall(SYS_fcntl, fd, F_GETFL);
  if (flags >= 0 && (flags & O_NONBLOCK) != 0) return false;
  return extent == Extent::kWholeIfBlocking || SocketOption(fd, SO_TYPE) == SOCK_STREAM;
}

// Repeating the call would start its timeout anew, so this waits out the rest of it first.
// Returns a positive number if the call should be repeated, else -1 with errno set as it would.
int64_t AwaitSocket(int fd, Direction direction, const Attempts& attempts) {
  const timespec timeout = SocketTimeout(fd, direction);
  if (IsZero(timeout)) return 1;
  pollfd socket = {fd, static_cast<int16_t>(direction == Direction::kIn ? POLLIN : POLLOUT), 0};
  if (!IsAllowed(SYS_ppoll, &socket, 1, &timeout)) return 1;
  const timespec left = attempts.Left(timeout);
  // This is the hooked ppoll, so it is resumed too.
  const int ready = IsZero(left) ? 0 : ppoll(&socket, 1, &left, nullptr);
  if (ready != 0) return ready;
  const bool goes_on = direction == Direction::kConnect && SocketOption(fd, SO_DOMAIN) != AF_UNIX;
  errno = goes_on ? EINPROGRESS : EAGAIN;
  return -1;
}

int64_t Repeat(int fd, Direction direction, Attempts& attempts, absl::FunctionRef<int64_t()> call) {
  int64_t result = call();
  while (attempts.ShouldRepeat(result)) {
    if (AwaitSocket(fd, direction, attempts) < 0) return -1;
    result = call();
  }
  return result;
}

}  // namespace

int64_t ResumeWait(const timespec* timeout, clockid_t clock,
                   absl::FunctionRef<int64_t(const timespec* left)> call) {
  const timespec whole = timeout != nullptr ? *timeout : timespec{};
  Attempts attempts(clock, !IsZero(whole));
  int64_t result = call(timeout);
  while (attempts.ShouldRepeat(result)) {
    const timespec left = IsZero(whole) ? whole : attempts.Left(whole);
    result = call(timeout != nullptr ? &left : nullptr);
  }
  return result;
}

int64_t ResumeSocketCall(int fd, Direction direction, absl::FunctionRef<int64_t()> call) {
  Attempts attempts(CLOCK_MONOTONIC, true);
  return Repeat(fd, direction, attempts, call);
}

int64_t ResumeTransfer(int fd, Direction direction, Extent extent, std::span<const iovec> parts,
                       absl::FunctionRef<int64_t()> call,
                       absl::FunctionRef<int64_t(char* bytes, size_t size)> more) {
  Attempts attempts(CLOCK_MONOTONIC, true);
  const int saved_errno = errno;
  int64_t total = Repeat(fd, direction, attempts, call);
  if (total <= 0 || !attempts.WasCutShort() || !ShouldBeWhole(fd, extent)) return total;
  int64_t before_part = 0;
  for (const iovec& part : parts) {
    const int64_t after_part = before_part + static_cast<int64_t>(part.iov_len);
    while (total < after_part) {
      const auto piece = [&] {
        return more(static_cast<char*>(part.iov_base) + (total - before_part), after_part - total);
      };
      const int64_t moved =
          AwaitSocket(fd, direction, attempts) < 0 ? -1 : Repeat(fd, direction, attempts, piece);
      total += std::max<int64_t>(moved, 0);
      if (moved <= 0 || (total < after_part && !attempts.WasCutShort())) {
        errno = saved_errno;
        return total;
      }
    }
    before_part = after_part;
  }
  return total;
}

}  // namespace profrt::signals
