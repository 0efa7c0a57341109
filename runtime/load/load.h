// What happens when the library is loaded: the settings are read, and profiling starts if asked
// for.
//
// Not for a handler or a fresh child.
#ifndef PROFRT_RUNTIME_LOAD_LOAD_H_
#define PROFRT_RUNTIME_LOAD_LOAD_H_

#include <string_view>

namespace profrt {

// `path_variable` names the variable that holds the profile's path; none if it is empty. The caller
// may have changed the defaults in `config`.
void Load(char** argv, std::string_view path_variable);

}  // namespace profrt

#endif  // PROFRT_RUNTIME_LOAD_LOAD_H_
