#include "runtime/signals/restart.h"

#include <sys/stat.h>

#include <optional>

#include "runtime/base/syscall.h"
#include "runtime/signals/descriptors.h"
#include "runtime/signals/frame_x86_64.h"

namespace profrt::signals {
namespace {

std::optional<Direction> DirectionOf(int64_t number) {
  switch (number) {
    case SYS_read:
    case SYS_readv:
    case SYS_preadv2:
    case SYS_recvfrom:
    case SYS_recvmsg:
      return Direction::kIn;
    case SYS_write:
    case SYS_writev:
    case SYS_sendto:
    case SYS_sendmsg:
      return Direction::kOut;
    default:
      return std::nullopt;
  }
}

}  // namespace

void RestartSocketCall(ucontext_t& context) {
  const SystemCall call = InterruptedCall(context);
  const std::optional<Direction> direction = DirectionOf(call.number);
  if (direction && SocketTimeoutNs(call.fd, *direction) != 0)
    RestartInsteadOfFailing(context, call.number);
}

int64_t RestartingTimeoutNs(const ucontext_t& context) {
  const SystemCall call = InterruptedCall(context);
  const std::optional<Direction> direction = DirectionOf(call.number);
  if (!direction && call.number != SYS_ioctl) return 0;
  const mode_t type = StatusOf(call.fd).st_mode;
  if (S_ISSOCK(type) && direction) return SocketTimeoutNs(call.fd, *direction);
  if (!S_ISCHR(type)) return 0;
  const std::optional<TerminalRead> terminal = TerminalReadOf(call.fd);
  if (!terminal) return kUnknownTimeout;
  return direction == Direction::kIn && terminal->min_bytes == 0 ? terminal->timeout_ns : 0;
}

}  // namespace profrt::signals
