// Starting and stopping. Either affects this process and the children that it forks or executes
// later.
//
// Not for a fresh child. After PrepareProfiling(), a handler may call these with Wait::kNever.
#ifndef PROFRT_RUNTIME_LIFECYCLE_START_STOP_H_
#define PROFRT_RUNTIME_LIFECYCLE_START_STOP_H_

#include <cstdint>
#include <string_view>

#include "runtime/base/result.h"
#include "runtime/session/session.h"
#include "runtime/settings/run_variable.h"
#include "runtime/store/profile_file.h"

namespace profrt {

// What to do when another thread is starting or stopping: wait for it, or give EBUSY.
enum class Wait { kUntilFree, kNever };

struct StartOptions {
  SamplePredicate predicate;
  bool replaces_own_file = false;  // Do not join a file that this tree has finished with.
  bool counts_from_process_start = false;
  Wait wait = Wait::kUntilFree;
};

// EALREADY while profiling.
Result StartProfiling(std::string_view path, const StartOptions& options);

// Returns 0, or EINVAL if profiling is off. No sample is counted once it has returned.
int StopProfiling(Wait wait);

// Calls `work` with no thread using the session, and goes on afterwards unless its file or its
// cache is gone. False, with nothing called, if a thread is stopped in the handler or one is
// starting.
bool WithSessionSuspended(absl::FunctionRef<void(Session&)> work);

// Readies all that a later start needs of the dynamic loader, so that a handler may make it.
Result PrepareProfiling();

// Names this process tree, in the upper bits of the run token of each file that it starts.
uint64_t TreeToken();

// For a program that a member of the tree has executed. The first step comes before the runtime
// makes any other system call, as the file holds the seccomp filters that the program has
// inherited.
Result OpenInheritedFile(const InheritedRun& run, Store& store);
Result JoinInheritedFile(const Store& store, std::string_view path);

struct SessionState {
  bool is_profiling;
  int64_t start_time_ns;
  uint64_t samples;
  Path path;
};
SessionState CurrentSessionState();

}  // namespace profrt

#endif  // PROFRT_RUNTIME_LIFECYCLE_START_STOP_H_
