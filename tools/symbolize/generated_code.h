// Names for code that a JIT compiler made, from the perf-PID.map file that it writes.
#ifndef PROFRT_TOOLS_SYMBOLIZE_GENERATED_CODE_H_
#define PROFRT_TOOLS_SYMBOLIZE_GENERATED_CODE_H_

#include <cstdint>
#include <map>
#include <string>
#include <string_view>

#include "tools/profile/profile.h"

namespace profrt::tools {

// Names every address that has no mapping and no name. Such an address means different code in
// each process, so samples get new locations.
void NameGeneratedCode(Profile& profile, const std::string& sysroot);

// Fills in the name of each address in `names` that a line of `text` covers. A line is
// `START SIZE name`, in hex; others are skipped. Addresses get reused, so later lines win.
void NameFromPerfMap(std::string_view text, std::map<uint64_t, std::string>& names);

}  // namespace profrt::tools

#endif  // PROFRT_TOOLS_SYMBOLIZE_GENERATED_CODE_H_
