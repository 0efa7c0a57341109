// gperftools' CPU profiler interface, over ours. docs/gperftools.md lists what differs.
//
// Not for a handler or a fresh child.
#ifndef PROFRT_RUNTIME_API_GPERFTOOLS_H_
#define PROFRT_RUNTIME_API_GPERFTOOLS_H_

#include <string_view>

namespace profrt::gperftools {

// Before Load(): turns the CPUPROFILE variables into defaults that the PROFRT_ ones override.
// Returns the name of the variable that holds the path to profile into from the start, or nothing.
std::string_view ApplyVariables();

// After Load(): installs the handler that CPUPROFILESIGNAL asks for, and points CPUPROFILE away
// from our file.
void InstallSwitch();

}  // namespace profrt::gperftools

#endif  // PROFRT_RUNTIME_API_GPERFTOOLS_H_
