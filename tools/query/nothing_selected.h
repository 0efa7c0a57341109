// The error for selectors that match no sample, which is most likely a typing error.
#ifndef PROFRT_TOOLS_QUERY_NOTHING_SELECTED_H_
#define PROFRT_TOOLS_QUERY_NOTHING_SELECTED_H_

#include "absl/status/status.h"
#include "tools/profile/profile.h"
#include "tools/profile/select.h"

namespace profrt::tools {

// Lists what the profile has of the kinds that were asked for: roles, threads, keys or values.
absl::Status NothingSelected(const Profile& profile, const Selectors& selectors);

}  // namespace profrt::tools

#endif  // PROFRT_TOOLS_QUERY_NOTHING_SELECTED_H_
