// A few lines of text that show when a profile's samples were taken.
#ifndef PROFRT_TOOLS_RENDER_CHART_H_
#define PROFRT_TOOLS_RENDER_CHART_H_

#include <string>

#include "tools/render/named_stacks.h"
#include "tools/render/table.h"

namespace profrt::tools {

// CPUs in use over time, or bytes a second, and under that the span and the function of a peak that
// stands out. Starts with an empty line. Is empty if the profile has no times, or is too short.
std::string Chart(const NamedStacks& stacks, const Style& style);

}  // namespace profrt::tools

#endif  // PROFRT_TOOLS_RENDER_CHART_H_
