// Taking frames out of a symbolized profile's stacks. Samples keep their values and their order.
#ifndef PROFRT_TOOLS_QUERY_STACK_EDITS_H_
#define PROFRT_TOOLS_QUERY_STACK_EDITS_H_

#include <cstdint>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "tools/profile/profile.h"

namespace profrt::tools {

// Calls `edit` with a copy of each sample's locations, leaf first, and stores what it leaves.
void EditStacks(Profile& profile, absl::FunctionRef<void(std::vector<uint32_t>& stack)> edit);

// Adds a location that stands for frames that were taken out, and returns its index.
uint32_t AddStandIn(Profile& profile, const std::string& name);

// Takes out the frames whose function, source file or binary matches one of `patterns`. A stack
// that has no other frames becomes `[hidden]`. Returns the patterns that matched nothing.
std::vector<std::string> HideFrames(const std::vector<std::string>& patterns, Profile& profile);

}  // namespace profrt::tools

#endif  // PROFRT_TOOLS_QUERY_STACK_EDITS_H_
