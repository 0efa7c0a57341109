#include "hooks/substitutes.h"

#include <algorithm>
#include <bit>

#include "hooks/next.h"
#include "runtime/base/syscall.h"

namespace profrt::hooks {
namespace {

// Where there is a sixth argument, it is the size of a set of signals.
template <int64_t kNumber>
int64_t AsSystemCall(uint64_t a, uint64_t b, uint64_t c, uint64_t d, uint64_t e) {
  return Next().syscall(kNumber, a, b, c, d, e, sizeof(uint64_t));
}

template <int64_t kNumber>
int64_t TransferWithFlags(int fd, const iovec* parts, int count, off_t offset, int flags) {
  return Next().syscall(kNumber, fd, parts, count, offset, 0L, flags);
}

void CloseFrom(int first) {
  if (Next().close_range(first, ~0U, 0) == 0) return;
  for (int fd = first, end = getdtablesize(); fd < end; ++fd) Next().syscall(SYS_close, fd);
}

timespec Convert(clockid_t clock, clockid_t wanted, const timespec& deadline) {
  timespec theirs = {};
  timespec ours = {};
  Next().clock_gettime(clock, &theirs);
  Next().clock_gettime(wanted, &ours);
  constexpr time_t kCentury = time_t{100} * 365 * 24 * 3600;
  const timespec near = {std::min(deadline.tv_sec, theirs.tv_sec + kCentury), deadline.tv_nsec};
  return ToTimespec(ToNanos(ours) + std::max<int64_t>(ToNanos(near) - ToNanos(theirs), 0));
}

int AwaitCondition(pthread_cond_t* condition, pthread_mutex_t* mutex, clockid_t clock,
                   const timespec* deadline) {
  const timespec converted = Convert(clock, libc::ClockOf(*condition), *deadline);
  return Next().pthread_cond_timedwait(condition, mutex, &converted);
}

int AwaitSemaphore(sem_t* semaphore, clockid_t clock, const timespec* deadline) {
  const timespec converted = Convert(clock, CLOCK_REALTIME, *deadline);
  return Next().sem_timedwait(semaphore, &converted);
}

}  // namespace

uintptr_t SubstituteFor(std::string_view name) {
  const auto address = [](auto* function) { return std::bit_cast<uintptr_t>(function); };
  if (name == "close_range") return address(AsSystemCall<SYS_close_range>);
  if (name == "execveat") return address(AsSystemCall<SYS_execveat>);
  if (name == "epoll_pwait2") return address(AsSystemCall<SYS_epoll_pwait2>);
  if (name == "preadv2") return address(TransferWithFlags<SYS_preadv2>);
  if (name == "pwritev2") return address(TransferWithFlags<SYS_pwritev2>);
  if (name == "closefrom") return address(CloseFrom);
  if (name == "pthread_cond_clockwait") return address(AwaitCondition);
  if (name == "sem_clockwait") return address(AwaitSemaphore);
  // What a program that had not found it would call.
  if (name == "_Fork") return address(Next().fork);
  const bool returns_error =
      name.starts_with("pthread_") || name.find("_spawn") != std::string_view::npos;
  return returns_error ? address(+[] { return ENOSYS; }) : address(+[] { return Outcome(ENOSYS); });
}

}  // namespace profrt::hooks
