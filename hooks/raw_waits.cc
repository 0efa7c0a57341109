#include "hooks/raw_waits.h"

#include <linux/futex.h>

#include "hooks/next.h"
#include "hooks/waits.h"

namespace profrt::hooks {
namespace {

// Rust's and Abseil's threads wait in these, so they stay in sight while they do.
std::optional<int64_t> Futex(const SyscallArgs& args) {
  const auto watch = [&](auto resumed) {
    return Watch(resumed, Next().syscall, int64_t{SYS_futex}, args[0], args[1], args[2],
                 reinterpret_cast<const timespec*>(args[3]), args[4], args[5]);
  };
  switch (static_cast<int>(args[1]) & FUTEX_CMD_MASK) {
    case FUTEX_WAIT:
      return watch(kForTimeLeft<4>);
    case FUTEX_WAIT_BITSET:
      return watch(kAgain);
    default:
      return std::nullopt;
  }
}

}  // namespace

std::optional<int64_t> MakeRawWait(int64_t number, const SyscallArgs& args) {
  // clang-format off
  switch (number) {
    case SYS_futex:
      return Futex(args);
    // The kernel leaves the time that is left where it found the timeout.
    case SYS_ppoll: case kSysSelect: case SYS_pselect6:
    case kSysPause: case SYS_rt_sigsuspend: case SYS_semop: case SYS_msgrcv: case SYS_msgsnd:
      return Watch(kAgain, Next().syscall, number, args[0], args[1], args[2], args[3], args[4],
                   args[5]);
    case kSysPoll:
      return Watch(kForMillisecondsLeft<3>, Next().syscall, number, args[0], args[1],
                   static_cast<int>(args[2]));
    case kSysEpollWait: case SYS_epoll_pwait:
      return Watch(kForMillisecondsLeft<4>, Next().syscall, number, args[0], args[1], args[2],
                   static_cast<int>(args[3]), args[4], args[5]);
    case SYS_nanosleep: case SYS_clock_nanosleep: case SYS_rt_sigtimedwait:
    case SYS_epoll_pwait2: case SYS_semtimedop:
    case SYS_io_getevents: case SYS_io_pgetevents: case SYS_io_uring_enter:
    case SYS_read: case SYS_readv: case SYS_pread64: case SYS_preadv: case SYS_preadv2:
    case SYS_write: case SYS_writev: case SYS_pwrite64: case SYS_pwritev: case SYS_pwritev2:
    case SYS_recvfrom: case SYS_recvmsg: case SYS_recvmmsg:
    case SYS_sendto: case SYS_sendmsg: case SYS_sendmmsg:
    case SYS_accept: case SYS_accept4: case SYS_connect: case SYS_close: case SYS_ioctl:
    case SYS_sendfile: case SYS_splice: case SYS_copy_file_range: case SYS_fallocate:
    case SYS_getrandom:
      return WithTimerStopped(Next().syscall, number, args[0], args[1], args[2], args[3], args[4],
                           args[5]);
    case SYS_sched_yield: case SYS_clock_gettime: case SYS_getrusage:
      return AtSchedulingPoint(Next().syscall, number, args[0], args[1]);
    default:
      return std::nullopt;
  }
  // clang-format on
}

}  // namespace profrt::hooks
