// What a mistyped command or option was meant to be.
#ifndef PROFRT_TOOLS_CLI_SUGGEST_H_
#define PROFRT_TOOLS_CLI_SUGGEST_H_

#include <string>
#include <vector>

namespace profrt::tools {

// " (did you mean 'report'?)", or nothing if no name in `known` is near `typed`.
std::string Suggestion(const std::string& typed, const std::vector<std::string>& known);

}  // namespace profrt::tools

#endif  // PROFRT_TOOLS_CLI_SUGGEST_H_
