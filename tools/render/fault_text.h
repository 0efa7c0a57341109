// The coverage of a profile of page faults, in words.
#ifndef PROFRT_TOOLS_RENDER_FAULT_TEXT_H_
#define PROFRT_TOOLS_RENDER_FAULT_TEXT_H_

#include <string>
#include <vector>

#include "tools/profile/coverage.h"

namespace profrt::tools {

// In both, `coverage.faults` is set.

// "51200 of 51413 page faults (150 MiB copied, 50.0 MiB first touched)"
std::string FaultAmount(const Coverage& coverage);

// One line for each thing that the samples lack or cannot tell.
std::vector<std::string> FaultLossLines(const Coverage& coverage);

}  // namespace profrt::tools

#endif  // PROFRT_TOOLS_RENDER_FAULT_TEXT_H_
