#include "runtime/threads/thread.h"

#include "runtime/base/placement.h"

namespace profrt {

PROFRT_CHILD_PAGE constinit pid_t own_pid = 0;
PROFRT_CHILD_PAGE constinit Registry<Thread, ThreadPages::kSize> thread_registry;
constinit thread_local Thread* current_thread = nullptr;

PROFRT_FORK_PATH void ReadOwnPid() { own_pid = CurrentPid(); }

}  // namespace profrt
