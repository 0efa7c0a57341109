// Keeping only some of a profile's samples.
#ifndef PROFRT_TOOLS_PROFILE_SELECT_H_
#define PROFRT_TOOLS_PROFILE_SELECT_H_

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "tools/profile/profile.h"

namespace re2 {
class RE2;
}

namespace profrt::tools {

// Matches a name that contains one of the patterns, as plain text or as a regular expression, in
// any letter case. So a name can be pasted as it is shown, brackets and all.
class Patterns {
 public:
  explicit Patterns(const std::vector<std::string>& patterns);

  bool Match(const std::string& name) const;

 private:
  std::vector<std::shared_ptr<const re2::RE2>> expressions_;
};

// A sample stays if it meets every kind that is given, by any one of its entries.
struct Selectors {
  bool empty() const {
    return processes.empty() && threads.empty() && labels.empty() && functions.empty() &&
           ignored.empty();
  }

  std::vector<std::string> processes;  // A pid, or a pattern for the title or the role.
  std::vector<std::string> threads;    // A tid, or a pattern for the name.
  std::vector<std::string> labels;     // key=value. Each key is a kind of its own.
  std::vector<std::string> functions;  // A pattern for any function on the stack.
  std::vector<std::string> ignored;    // The same, to leave a sample out.
};

// Needs no names, so it goes before the symbolizer and saves it work.
void SelectByLabels(const Selectors& selectors, Profile& profile);
void SelectByFunctions(const Selectors& selectors, Profile& profile);

// Sets Profile::shown_type.
absl::Status SelectSampleType(const std::string& type, Profile& profile);

}  // namespace profrt::tools

#endif  // PROFRT_TOOLS_PROFILE_SELECT_H_
