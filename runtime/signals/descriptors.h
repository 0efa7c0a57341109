// What decides how long a call on one of the host's descriptors waits.
//
// Signal safety: everything here may be called in a handler or a fresh child.
#ifndef PROFRT_RUNTIME_SIGNALS_DESCRIPTORS_H_
#define PROFRT_RUNTIME_SIGNALS_DESCRIPTORS_H_

#include <cstddef>
#include <cstdint>
#include <optional>

namespace profrt::signals {

enum class Direction { kIn, kOut, kConnect };

bool IsNonBlocking(int fd);

// The first int of the option's value; -1 if it is not a socket.
int SocketOption(int fd, int option);
// 0 if there is none.
int64_t SocketTimeoutNs(int fd, Direction direction);

// Whether it is a lingering socket, or a device.
bool MayWaitInClose(int fd);

// VMIN and VTIME. A terminal that reads by lines has neither.
struct TerminalRead {
  size_t min_bytes;
  int64_t timeout_ns;
};
std::optional<TerminalRead> TerminalReadOf(int fd);

}  // namespace profrt::signals

#endif  // PROFRT_RUNTIME_SIGNALS_DESCRIPTORS_H_
