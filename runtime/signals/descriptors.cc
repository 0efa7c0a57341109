#include "runtime/signals/descriptors.h"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <termios.h>

#include <algorithm>

#include "runtime/base/files.h"
#include "runtime/base/syscall.h"

namespace profrt::signals {

bool IsNonBlocking(int fd) {
  const int64_t flags = Syscall(SYS_fcntl, fd, F_GETFL);
  return flags >= 0 && (flags & O_NONBLOCK) != 0;
}

int SocketOption(int fd, int option) {
  int value = -1;
  socklen_t size = sizeof value;
  Syscall(SYS_getsockopt, fd, SOL_SOCKET, option, &value, &size);
  return value;
}

int64_t SocketTimeoutNs(int fd, Direction direction) {
  timeval timeout = {};
  socklen_t size = sizeof timeout;
  Syscall(SYS_getsockopt, fd, SOL_SOCKET, direction == Direction::kIn ? SO_RCVTIMEO : SO_SNDTIMEO,
          &timeout, &size);
  return ToNanos({std::min<time_t>(timeout.tv_sec, INT32_MAX), timeout.tv_usec * 1000});
}

bool MayWaitInClose(int fd) {
  const mode_t type = StatusOf(fd).st_mode;
  return S_ISCHR(type) || (S_ISSOCK(type) && SocketOption(fd, SO_LINGER) > 0);
}

std::optional<TerminalRead> TerminalReadOf(int fd) {
  // The kernel's structure is the start of glibc's.
  termios modes = {};
  if (Syscall(SYS_ioctl, fd, TCGETS, &modes) != 0) return std::nullopt;
  if ((modes.c_lflag & ICANON) != 0) return TerminalRead{};
  return TerminalRead{modes.c_cc[VMIN], modes.c_cc[VTIME] * (kNanosPerSecond / 10)};
}

}  // namespace profrt::signals
