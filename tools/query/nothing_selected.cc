#include "tools/query/nothing_selected.h"

#include <set>
#include <string>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "tools/profile/roles.h"

namespace profrt::tools {
namespace {

// Empty if there are no `names`.
std::string Listing(const std::string& what, std::set<std::string> names) {
  constexpr size_t kMaxListed = 12;
  names.erase("");
  if (names.empty()) return "";
  const auto end = std::next(names.begin(), std::min<ptrdiff_t>(std::ssize(names), kMaxListed));
  return absl::StrCat("; its ", what, " include '", absl::StrJoin(names.begin(), end, "', '"), "'");
}

std::string Values(const Profile& profile, const std::string& key, const std::string& what) {
  std::set<std::string> values;
  for (const LabelSet& labels : profile.label_sets) {
    for (const Label& label : labels) {
      if (absl::EqualsIgnoreCase(profile.strings[label.key], key)) {
        values.insert(profile.LabelText(label));
      }
    }
  }
  return Listing(what, std::move(values));
}

std::string Keys(const Profile& profile) {
  std::set<std::string> keys;
  for (const LabelSet& labels : profile.label_sets) {
    for (const Label& label : labels) keys.insert(profile.strings[label.key]);
  }
  return keys.empty() ? "; it has no labels" : Listing("label keys", std::move(keys));
}

}  // namespace

absl::Status NothingSelected(const Profile& profile, const Selectors& selectors) {
  std::string message = "no sample matches the selectors";
  if (!selectors.processes.empty()) {
    const Roles roles(profile);
    std::set<std::string> names;
    for (uint32_t role = 0; role < roles.size(); ++role) names.insert(roles.Name(role));
    message += Listing("processes", std::move(names));
  }
  if (!selectors.threads.empty()) message += Values(profile, "thread", "threads");
  std::set<std::string> of_labels;
  for (const std::string& label : selectors.labels) {
    const std::string key(absl::StripAsciiWhitespace(label.substr(0, label.find('='))));
    const std::string values = Values(profile, key, "values of " + key);
    of_labels.insert(values.empty() ? Keys(profile) : values);
  }
  return absl::NotFoundError(message + absl::StrJoin(of_labels, ""));
}

}  // namespace profrt::tools
