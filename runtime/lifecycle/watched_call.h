// What the runtime does around a hooked call that may wait. Wall mode watches every one. CPU mode
// looks at a few, to learn whether the thread wakes in step with the kernel's tick.
//
// Signal safety: everything here may be called in a handler or a fresh child, and keeps errno. A
// call may be left by longjmp or by cancellation, with no destructor run.
#ifndef PROFRT_RUNTIME_LIFECYCLE_WATCHED_CALL_H_
#define PROFRT_RUNTIME_LIFECYCLE_WATCHED_CALL_H_

#include "runtime/sources/sources.h"

namespace profrt {

// If not, the hook only forwards.
inline bool IsCallWatched() { return --calls_until_watched < 0; }

class WatchedCall {
 public:
  // `function` is libc's, and `frame` the caller's.
  WatchedCall(const void* function, const void* frame, CallKind kind);
  WatchedCall(const WatchedCall&) = delete;
  WatchedCall& operator=(const WatchedCall&) = delete;
  ~WatchedCall();

 private:
  CallWatch watch_;
};

// For a handler of the host's that is about to start, and so ends any wait.
void EndWatchedCall();

}  // namespace profrt

#endif  // PROFRT_RUNTIME_LIFECYCLE_WATCHED_CALL_H_
