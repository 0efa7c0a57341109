// Names for code that a JIT compiler made, from the perf maps of a process and of its ancestors.
#ifndef PROFRT_TOOLS_SYMBOLIZE_GENERATED_CODE_H_
#define PROFRT_TOOLS_SYMBOLIZE_GENERATED_CODE_H_

#include <cstdint>
#include <set>
#include <vector>

#include "tools/profile/profile.h"
#include "tools/symbolize/search.h"

namespace profrt::tools {

struct GeneratedNaming {
  std::set<int64_t> maps_used;  // By pid.
  std::vector<std::string> notices;
};

// Names every address that has no mapping and no name. Such an address means different code in
// each process, so samples get new locations.
GeneratedNaming NameGeneratedCode(Profile& profile, const Search& search);

}  // namespace profrt::tools

#endif  // PROFRT_TOOLS_SYMBOLIZE_GENERATED_CODE_H_
