// A process's role is its title less what changes with each request or each worker.
#ifndef PROFRT_TOOLS_PROFILE_ROLES_H_
#define PROFRT_TOOLS_PROFILE_ROLES_H_

#include <string>
#include <vector>

#include "tools/profile/profile.h"

namespace profrt::tools {

// Depends on the label sets alone, so selecting samples does not change it.
class Roles {
 public:
  explicit Roles(const Profile& profile);

  // Roles are numbered densely. Samples with no title have the role "".
  size_t size() const { return names_.size(); }
  uint32_t Of(uint32_t label_set) const { return roles_[label_set]; }
  const std::string& Name(uint32_t role) const { return names_[role]; }

 private:
  std::vector<std::string> names_;
  std::vector<uint32_t> roles_;
};

}  // namespace profrt::tools

#endif  // PROFRT_TOOLS_PROFILE_ROLES_H_
