// Keeps wall mode's signals from showing in calls that the kernel does not restart. A call that
// only ours have cut short is made again for the time that it has left.
//
// Signal safety: may be called in a handler or a fresh child. Cancellation may unwind through it.
#ifndef PROFRT_RUNTIME_SIGNALS_RESUME_H_
#define PROFRT_RUNTIME_SIGNALS_RESUME_H_

#include <sys/types.h>
#include <sys/uio.h>

#include <cstdint>
#include <ctime>
#include <span>

#include "absl/functional/function_ref.h"

namespace profrt::signals {

// `call(left)` returns as a libc call does, setting errno. `left` is null if `timeout` is, which is
// relative and runs on `clock`.
int64_t ResumeWait(const timespec* timeout, clockid_t clock,
                   absl::FunctionRef<int64_t(const timespec* left)> call);

enum class Direction { kIn, kOut, kConnect };

// For a call on a descriptor, which fails with EINTR only if that is a socket with a timeout.
int64_t ResumeSocketCall(int fd, Direction direction, absl::FunctionRef<int64_t()> call);

// When a call would transfer all that it was asked to, but for a signal.
enum class Extent { kWhole, kWholeIfBlocking, kWholeFromStream, kWholeFromDevice };

// The same for a call that should transfer all of `parts`, but returns early on a signal.
// `more(bytes, size)` transfers another piece.
int64_t ResumeTransfer(int fd, Direction direction, Extent extent, std::span<const iovec> parts,
                       absl::FunctionRef<int64_t()> call,
                       absl::FunctionRef<int64_t(char* bytes, size_t size)> more);

}  // namespace profrt::signals

#endif  // PROFRT_RUNTIME_SIGNALS_RESUME_H_
