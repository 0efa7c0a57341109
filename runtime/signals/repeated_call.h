// Keeps wall mode's signals from showing in calls that the kernel does not restart. A call that
// only ours have cut short is made again for the time that it has left.
//
// Signal safety: may be called in a handler or a fresh child. Cancellation may unwind through it.
#ifndef PROFRT_RUNTIME_SIGNALS_REPEATED_CALL_H_
#define PROFRT_RUNTIME_SIGNALS_REPEATED_CALL_H_

#include <sys/types.h>
#include <sys/uio.h>

#include <cstdint>
#include <ctime>
#include <span>

#include "absl/functional/function_ref.h"
#include "runtime/signals/descriptors.h"

namespace profrt::signals {

// `call(left)` returns as a libc call does, setting errno. `left` is null if `timeout` is, which is
// relative and runs on `clock`. It is read only once the kernel has, so it may be a bad pointer.
int64_t RepeatWaitIfCut(const timespec* timeout, clockid_t clock,
                        absl::FunctionRef<int64_t(const timespec* left)> call);

// For a call on a descriptor, which fails with EINTR only if that is a socket with a timeout.
int64_t RepeatSocketCallIfCut(int fd, Direction direction, absl::FunctionRef<int64_t()> call);

// How much a call would transfer, but for a signal.
enum class Extent {
  kAny,
  kWhole,
  kWholeIfBlocking,
  kWholeOfStream,  // The same, but a datagram comes alone.
  kLowWater,  // A socket's SO_RCVLOWAT, a terminal's VMIN, or all from a device like /dev/zero.
};

// The same for a call that returns early on a signal. `parts()` are its buffers, and
// `more(rest, done)` transfers into or from another piece of them, after `done` bytes.
int64_t FinishTransferIfCut(int fd, Direction direction, Extent extent,
                            absl::FunctionRef<std::span<const iovec>()> parts,
                            absl::FunctionRef<int64_t()> call,
                            absl::FunctionRef<int64_t(iovec rest, int64_t done)> more);

}  // namespace profrt::signals

#endif  // PROFRT_RUNTIME_SIGNALS_REPEATED_CALL_H_
