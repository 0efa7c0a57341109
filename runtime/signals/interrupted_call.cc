#include "runtime/signals/interrupted_call.h"

#include <fcntl.h>
#include <linux/futex.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <sys/wait.h>

#include <optional>

#include "runtime/arch/context.h"
#include "runtime/base/files.h"
#include "runtime/base/guard.h"
#include "runtime/base/syscall.h"
#include "runtime/libc/modules.h"
#include "runtime/libc/stdio_calls.h"
#include "runtime/signals/descriptors.h"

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

bool MayBlock(int fd) { return !S_ISREG(StatusOf(fd).st_mode) && !IsNonBlocking(fd); }

// A call that is about to be made for the first time can look like one that is restarting, so only
// those that can wait for long are ever failed.
bool MayFailWithEintr(const SystemCall& call) {
  switch (call.number) {
    case SYS_read:
    case SYS_readv:
    case SYS_preadv2:
    case SYS_write:
    case SYS_writev:
    case SYS_pwritev2:
    case SYS_ioctl:
    case SYS_accept:
    case SYS_accept4:
    case SYS_connect:
    case SYS_recvfrom:
    case SYS_recvmsg:
    case SYS_recvmmsg:
    case SYS_sendto:
    case SYS_sendmsg:
    case SYS_sendmmsg:
    case SYS_sendfile:
      return MayBlock(call.fd());
    case kSysOpen:
    case SYS_openat:
    case SYS_splice:
    case SYS_tee:
    case SYS_vmsplice:
    case SYS_mq_timedsend:
    case SYS_mq_timedreceive:
      return true;
    case SYS_wait4:
      return (call.args[2] & WNOHANG) == 0;
    case SYS_waitid:
      return (call.args[3] & WNOHANG) == 0;
    case SYS_flock:
      return (call.args[1] & (LOCK_NB | LOCK_UN)) == 0;
    case SYS_fcntl:
      return call.args[1] == F_SETLKW || call.args[1] == F_OFD_SETLKW;
    case SYS_futex: {
      const uint64_t operation = call.args[1] & FUTEX_CMD_MASK;
      return operation == FUTEX_WAIT || operation == FUTEX_WAIT_BITSET;
    }
    default:
      return false;
  }
}

// For a call whose result has replaced its descriptor: that of the stream that it was made for, or
// -1. stdio needs the stream afterwards, so that is in a register or near the top of the stack.
int DescriptorOfStream(const ucontext_t& context, const SystemCall& call) {
  constexpr size_t kStackWords = 32;
  if (libc::MapContaining(reinterpret_cast<void*>(ProgramCounter(context))) != libc::LibcMap())
    return -1;
  iovec part = {reinterpret_cast<void*>(call.args[1]), call.args[2]};
  if (call.number == SYS_readv) part = static_cast<const iovec*>(part.iov_base)[part.iov_len - 1];
  const auto* const stack = reinterpret_cast<const uintptr_t*>(StackPointer(context));
  std::optional<int> unbuffered;
  for (size_t i = 0; i < kCalleeSaved.size() + kStackWords; ++i) {
    const uintptr_t word = i < kCalleeSaved.size() ? RegisterOf(context, kCalleeSaved[i])
                                                   : stack[i - kCalleeSaved.size()];
    std::optional<libc::StreamView> stream;
    if (word < PageSize() || word % sizeof word != 0 ||
        !Guarded([&] { stream = libc::StreamAt(word); }) || !stream) {
      continue;
    }
    if (stream->buffer.Contains(SyscallArg(part.iov_base))) return stream->fd;
    // A large transfer passes the buffer by. Then there must be only one stream that it can be.
    if (part.iov_len >= stream->buffer.end - stream->buffer.begin &&
        SocketTimeoutNs(stream->fd, *DirectionOf(call.number)) != 0) {
      unbuffered = unbuffered.value_or(stream->fd) == stream->fd ? stream->fd : -1;
    }
  }
  return unbuffered.value_or(-1);
}

}  // namespace

void FailIfInterruptible(ucontext_t& context) {
  if (MayFailWithEintr(InterruptedCall(context))) FailInsteadOfRestarting(context);
}

void RestartSocketCall(ucontext_t& context) {
  SystemCall call = InterruptedCall(context);
  if (call.number < 0)
    call.number = libc::StdioCallAt(ProgramCounter(context), StackPointer(context), call.args);
  const std::optional<Direction> direction = DirectionOf(call.number);
  if (!direction) return;
  const bool is_like_stdio =
      call.number == SYS_read || call.number == SYS_readv || call.number == SYS_write;
  if (call.fd() < 0 && is_like_stdio) call.args[0] = DescriptorOfStream(context, call);
  if (SocketTimeoutNs(call.fd(), *direction) != 0) RestartInsteadOfFailing(context, call);
}

int64_t RestartingTimeoutNs(const ucontext_t& context) {
  const SystemCall call = InterruptedCall(context);
  const std::optional<Direction> direction = DirectionOf(call.number);
  if (!direction && call.number != SYS_ioctl) return 0;
  const mode_t type = StatusOf(call.fd()).st_mode;
  if (S_ISSOCK(type) && direction) return SocketTimeoutNs(call.fd(), *direction);
  if (!S_ISCHR(type)) return 0;
  const std::optional<TerminalRead> terminal = TerminalReadOf(call.fd());
  if (!terminal) return kUnknownTimeout;
  return direction == Direction::kIn && terminal->min_bytes == 0 ? terminal->timeout_ns : 0;
}

}  // namespace profrt::signals
