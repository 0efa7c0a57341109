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

// For LossLines() where room is short. Nearly every run has a little time that is imputed or
// in step with the tick.
Coverage WithoutTrifles(Coverage coverage);

// One line for each interpreter whose functions are missing from the stacks, with the cause.
std::vector<std::string> InterpreterLines(const Profile& profile);

// The time that a profile shows. It is empty if the profile does not say.
Span ShownSpan(const Profile& profile);

// When the run began and what span is shown, then each thing that is amiss with that span.
std::vector<std::string> TimeLines(const Profile& profile);

}  // namespace profrt::tools

#endif  // PROFRT_TOOLS_RENDER_COVERAGE_TEXT_H_
