#include "runtime/session/session.h"

#include "runtime/base/placement.h"

namespace profrt {

PROFRT_CHILD_PAGE constinit SessionHolder::State SessionHolder::state_;
PROFRT_CHILD_PAGE constinit CpuReporter cpu_reporter;

}  // namespace profrt
