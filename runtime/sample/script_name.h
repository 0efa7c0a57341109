// Finds the script that an interpreter was started to run.
//
// Signal safety: for use at load, before the host can have changed its arguments.
#ifndef PROFRT_RUNTIME_SAMPLE_SCRIPT_NAME_H_
#define PROFRT_RUNTIME_SAMPLE_SCRIPT_NAME_H_

#include <string_view>

namespace profrt {

// The script's or module's name without its directory. Empty for any other program, and for code
// that is given on the command line or on standard input. `executed` is the path that exec was
// given.
std::string_view FindScriptName(char* const* argv, std::string_view executed);

}  // namespace profrt

#endif  // PROFRT_RUNTIME_SAMPLE_SCRIPT_NAME_H_
