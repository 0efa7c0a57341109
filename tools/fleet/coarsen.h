// Makes a profile smaller by taking detail from its lightest stacks. Time is never dropped.
#ifndef PROFRT_TOOLS_FLEET_COARSEN_H_
#define PROFRT_TOOLS_FLEET_COARSEN_H_

#include <cstddef>

#include "tools/profile/profile.h"

namespace profrt::tools {

// The `kept` heaviest samples stay whole. Half as many more keep their leaf and their labels, under
// [overflow], and the rest are counted together.
Profile Coarsen(Profile profile, size_t kept);

// Gives up as little as it can to get within the limits: first addresses and lines, then the ids of
// spans, then callers. `max_bytes` is of the unpacked pprof. `profile` has names.
Profile ShrinkToFit(Profile profile, size_t max_samples, size_t max_bytes);

}  // namespace profrt::tools

#endif  // PROFRT_TOOLS_FLEET_COARSEN_H_
