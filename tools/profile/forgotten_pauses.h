// A file has the times of only its latest pauses. Of the earlier ones it has the number and the
// total length, which must not pass for time in which the program was idle.
#ifndef PROFRT_TOOLS_PROFILE_FORGOTTEN_PAUSES_H_
#define PROFRT_TOOLS_PROFILE_FORGOTTEN_PAUSES_H_

#include <vector>

#include "runtime/format/header.h"
#include "tools/profile/ring_copy.h"
#include "tools/profile/timeline.h"

namespace profrt::tools {

// The gaps for the pauses that `header` counts and `rings` lacks: kPaused ones of the right total
// length, in the longest stretches with no samples, and one kPausesGuessed. `seen` has the figures
// of what the reader has had before, and `run` is the run so far.
std::vector<Gap> GuessForgottenPauses(const format::Header& header, const format::Header& seen,
                                      const RingCopy& rings, Span run);

}  // namespace profrt::tools

#endif  // PROFRT_TOOLS_PROFILE_FORGOTTEN_PAUSES_H_
