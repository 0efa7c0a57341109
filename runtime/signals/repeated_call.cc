#include "runtime/signals/repeated_call.h"

#include <poll.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include <algorithm>
#include <cerrno>
#include <utility>

#include "runtime/base/files.h"
#include "runtime/base/syscall.h"
#include "runtime/signals/host_signals.h"

namespace profrt::signals {
namespace {

// Watches a call, and each repeat of it.
class Attempts {
 public:
  Attempts(clockid_t clock, bool is_timed)
      : errno_(errno), clock_(clock), start_ns_(is_timed ? Now() : 0), before_(interruptions) {}

  // The timeout starts anew.
  void Renew() { start_ns_ = Now(); }

  // Whether we, and not the host, may have made the last attempt return early.
  bool WasCutShort() { return WasOursAlone(&Interruptions::ours_at_end); }

  bool ShouldRepeat(int64_t result) {
    if (result >= 0 || errno != EINTR || !WasOursAlone(&Interruptions::ours)) return false;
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
  bool WasOursAlone(uint32_t Interruptions::*count) {
    std::atomic_signal_fence(std::memory_order_seq_cst);
    const uint32_t now = interruptions.*count;
    return std::exchange(before_.*count, now) != now && interruptions.hosts == before_.hosts;
  }

  // A timeout is by the host's clock, which libfaketime may speed up. So this asks libc.
  int64_t Now() const {
    timespec now = {};
    // Under a filter even the vDSO can be fatal: strict mode takes the cycle counter away.
    if (may_counter_fault.load(std::memory_order_relaxed)) {
      Syscall(SYS_clock_gettime, clock_, &now);
    } else if (IsAllowed(SYS_clock_gettime, clock_)) {
      clock_gettime(clock_, &now);
    }
    return ToNanos(now);
  }

  int errno_;
  clockid_t clock_;
  int64_t start_ns_;
  Interruptions before_;
};

bool IsZero(const timespec& time) { return time.tv_sec == 0 && time.tv_nsec == 0; }

// What a call that a signal has cut short was still waiting for.
struct Goal {
  int64_t bytes = 0;
  int64_t timeout_ns = 0;
  bool is_timeout_renewed = false;  // By any progress.
};

// /dev/zero, /dev/full, /dev/random and /dev/urandom.
bool IsEndless(const struct stat& status) {
  const unsigned number = minor(status.st_rdev);
  return S_ISCHR(status.st_mode) && major(status.st_rdev) == 1 && number >= 5 && number <= 9;
}

Goal GoalOf(int fd, Direction direction, Extent extent) {
  constexpr int64_t kAll = INT64_MAX;
  if (extent == Extent::kAny) return {};
  const struct stat status = StatusOf(fd);
  if (extent == Extent::kWhole || IsEndless(status)) return {kAll};
  if (S_ISREG(status.st_mode) || IsNonBlocking(fd)) return {};
  const int64_t timeout_ns = SocketTimeoutNs(fd, direction);
  if (extent == Extent::kWholeOfStream)
    return SocketOption(fd, SO_TYPE) == SOCK_STREAM ? Goal{kAll, timeout_ns} : Goal{};
  if (extent == Extent::kWholeIfBlocking)
    return {kAll, timeout_ns, SocketOption(fd, SO_DOMAIN) == AF_UNIX};
  if (S_ISCHR(status.st_mode)) {
    const TerminalRead terminal = TerminalReadOf(fd).value_or(TerminalRead{});
    return {static_cast<int64_t>(terminal.min_bytes), terminal.timeout_ns, true};
  }
  if (SocketOption(fd, SO_TYPE) != SOCK_STREAM) return {};
  return {SocketOption(fd, SO_RCVLOWAT), timeout_ns};
}

// Waits for what is left of the timeout, or for good if that is 0. Returns the events, 0 on a
// timeout, or -1 with errno set.
int AwaitEvents(int fd, Direction direction, int64_t timeout_ns, const Attempts& attempts) {
  pollfd entry = {fd, static_cast<int16_t>(direction == Direction::kIn ? POLLIN : POLLOUT), 0};
  const timespec left = attempts.Left(ToTimespec(timeout_ns));
  if (!IsAllowed(SYS_ppoll, &entry, 1, &left)) return entry.events;
  if (timeout_ns != 0 && IsZero(left)) return 0;
  // This is the hooked ppoll, so it is resumed too.
  const int count = ppoll(&entry, 1, timeout_ns != 0 ? &left : nullptr, nullptr);
  return count > 0 ? entry.revents : count;
}

// Whether the call would have gone on. One that has moved something leaves an error for the next
// call to find, so a further piece must not meet it.
bool AwaitMore(int fd, Direction direction, const Goal& goal, Attempts& attempts) {
  if (goal.is_timeout_renewed) attempts.Renew();
  // A socket is ready only with its whole low-water mark, of which a part has come.
  if (goal.timeout_ns == 0 && direction == Direction::kIn) return true;
  const int events = AwaitEvents(fd, direction, goal.timeout_ns, attempts);
  return events > 0 && (events & POLLERR) == 0 &&
         (direction == Direction::kIn || (events & POLLHUP) == 0);
}

// Repeating the call would start its timeout anew, so this waits out the rest of it first.
// Returns a positive number if the call should be repeated, else -1 with errno set as it would.
int64_t AwaitSocket(int fd, Direction direction, const Attempts& attempts) {
  const int64_t timeout_ns = SocketTimeoutNs(fd, direction);
  const int ready = timeout_ns != 0 ? AwaitEvents(fd, direction, timeout_ns, attempts) : 1;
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

int64_t RepeatWaitIfCut(const timespec* timeout, clockid_t clock,
                        absl::FunctionRef<int64_t(const timespec* left)> call) {
  Attempts attempts(clock, timeout != nullptr);
  int64_t result = call(timeout);
  while (attempts.ShouldRepeat(result)) {
    const timespec left = timeout != nullptr ? attempts.Left(*timeout) : timespec{};
    result = call(timeout != nullptr ? &left : nullptr);
  }
  return result;
}

int64_t RepeatSocketCallIfCut(int fd, Direction direction, absl::FunctionRef<int64_t()> call) {
  Attempts attempts(CLOCK_MONOTONIC, true);
  return Repeat(fd, direction, attempts, call);
}

int64_t FinishTransferIfCut(int fd, Direction direction, Extent extent,
                            absl::FunctionRef<std::span<const iovec>()> parts,
                            absl::FunctionRef<int64_t()> call,
                            absl::FunctionRef<int64_t(iovec rest, int64_t done)> more) {
  Attempts attempts(CLOCK_MONOTONIC, true);
  const int saved_errno = errno;
  int64_t total = Repeat(fd, direction, attempts, call);
  if (total <= 0 || !attempts.WasCutShort()) return total;
  const Goal goal = GoalOf(fd, direction, extent);
  int64_t before_part = 0;
  for (const iovec& part : parts()) {
    const int64_t after_part =
        std::min(before_part + static_cast<int64_t>(part.iov_len), goal.bytes);
    while (total < after_part) {
      const auto piece = [&] {
        char* const rest = static_cast<char*>(part.iov_base) + (total - before_part);
        return more({rest, static_cast<size_t>(after_part - total)}, total);
      };
      const int64_t moved =
          AwaitMore(fd, direction, goal, attempts) ? Repeat(fd, direction, attempts, piece) : -1;
      total += std::max<int64_t>(moved, 0);
      if (moved < 0 || (total < after_part && !attempts.WasCutShort())) {
        errno = saved_errno;
        return total;
      }
    }
    before_part = after_part;
  }
  return total;
}

}  // namespace profrt::signals
