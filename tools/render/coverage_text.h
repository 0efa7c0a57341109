// Coverage and losses in words.
#ifndef PROFRT_TOOLS_RENDER_COVERAGE_TEXT_H_
#define PROFRT_TOOLS_RENDER_COVERAGE_TEXT_H_

#include <string>
#include <vector>

#include "tools/profile/coverage.h"

namespace profrt::tools {

// "sampled 11.9 s of 12.0 s of CPU, 5 processes, 9 threads, 99.8% whole stacks"
std::string CoverageLine(const Coverage& coverage);

// One line for each way in which time or detail was lost, with its cause.
std::vector<std::string> LossLines(const Coverage& coverage);

}  // namespace profrt::tools

#endif  // PROFRT_TOOLS_RENDER_COVERAGE_TEXT_H_
