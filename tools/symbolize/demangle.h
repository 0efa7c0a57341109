#ifndef PROFRT_TOOLS_SYMBOLIZE_DEMANGLE_H_
#define PROFRT_TOOLS_SYMBOLIZE_DEMANGLE_H_

#include <string>

namespace profrt::tools {

// The name of a C, C++ or Rust symbol as its source spells it. Unless `full`, it is without
// parameters, template arguments and suffixes such as `.cold`, so that one function in the source
// is one in the profile.
std::string Demangle(const std::string& symbol, bool full);

}  // namespace profrt::tools

#endif  // PROFRT_TOOLS_SYMBOLIZE_DEMANGLE_H_
