// In wall mode, most of a server's time is that of threads with nothing to do.
#ifndef PROFRT_TOOLS_RENDER_IDLE_THREADS_H_
#define PROFRT_TOOLS_RENDER_IDLE_THREADS_H_

#include <cstdint>
#include <string>
#include <vector>

#include "tools/profile/profile.h"

namespace profrt::tools {

// Those of one role that wait in one place.
struct IdleThreads {
  int64_t value = 0;
  size_t count = 0;
  std::string name;  // Of the first of them.
  std::string role;
  std::vector<std::string> stack;  // Leaf first.
};

// A thread is idle if it spent most of its time blocked under one stack, and did next to nothing
// else once it had got there. Takes those waits out of a symbolized profile, unless all threads are
// idle, and returns them with the largest first.
std::vector<IdleThreads> TakeOutIdleThreads(Profile& profile);

}  // namespace profrt::tools

#endif  // PROFRT_TOOLS_RENDER_IDLE_THREADS_H_
