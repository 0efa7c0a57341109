#include "runtime/session/hooking.h"

#include "runtime/base/placement.h"

namespace profrt {

PROFRT_CHILD_PAGE constinit Hooking hooking;

}  // namespace profrt
