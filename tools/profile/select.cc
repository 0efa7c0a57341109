#include "tools/profile/select.h"

#include <re2/re2.h>

#include <algorithm>
#include <map>
#include <set>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "tools/base/text.h"
#include "tools/profile/roles.h"

namespace profrt::tools {
namespace {

// Entries that are numbers are ids, and the others are patterns.
class IdsOrPatterns {
 public:
  explicit IdsOrPatterns(const std::vector<std::string>& entries) : given_(!entries.empty()) {
    std::vector<std::string> patterns;
    for (const std::string& entry : entries) {
      if (int64_t id = 0; absl::SimpleAtoi(entry, &id)) {
        ids_.insert(id);
      } else {
        patterns.push_back(entry);
      }
    }
    patterns_ = Patterns(patterns);
  }

  bool Match(const Profile& profile, const Label* id, const Label* name) const {
    return !given_ || (id != nullptr && ids_.contains(id->number)) ||
           (name != nullptr && patterns_.Match(profile.strings[name->text]));
  }
  const Patterns& patterns() const { return patterns_; }

 private:
  bool given_;
  std::set<int64_t> ids_;
  Patterns patterns_{{}};
};

using LabelValues = std::map<std::string, std::set<std::string>>;

LabelValues ParseLabels(const std::vector<std::string>& entries) {
  LabelValues wanted;
  for (const std::string& entry : entries) {
    const std::pair<std::string, std::string> parts =
        absl::StrSplit(entry, absl::MaxSplits('=', 1));
    wanted[std::string(absl::StripAsciiWhitespace(parts.first))].emplace(
        absl::StripAsciiWhitespace(parts.second));
  }
  return wanted;
}

bool HasLabels(const Profile& profile, uint32_t set, const LabelValues& wanted) {
  return std::ranges::all_of(wanted, [&](const LabelValues::value_type& kind) {
    bool has_key = false;
    for (const Label& label : profile.label_sets[set]) {
      if (!absl::EqualsIgnoreCase(profile.strings[label.key], kind.first)) continue;
      has_key = true;
      if (kind.second.contains(std::string(absl::StripAsciiWhitespace(profile.LabelText(label))))) {
        return true;
      }
    }
    return !has_key && kind.second.contains("");
  });
}

// Whether each location has a function that matches.
std::vector<bool> MatchLocations(const Profile& profile, const Patterns& patterns) {
  std::vector<bool> functions;
  for (const Function& function : profile.functions) {
    functions.push_back(patterns.Match(profile.strings[function.name]));
  }
  std::vector<bool> locations;
  for (const Location& location : profile.locations) {
    locations.push_back(std::ranges::any_of(
        location.lines, [&](const Line& line) -> bool { return functions[line.function]; }));
  }
  return locations;
}

void KeepIfOnStack(const std::vector<std::string>& patterns, bool wanted, Profile& profile) {
  if (patterns.empty()) return;
  const std::vector<bool> matches = MatchLocations(profile, Patterns(patterns));
  std::erase_if(profile.samples, [&](const Sample& sample) {
    return wanted != std::ranges::any_of(profile.Stack(sample),
                                         [&](uint32_t location) { return matches[location]; });
  });
}

}  // namespace

Patterns::Patterns(const std::vector<std::string>& patterns) {
  RE2::Options options(RE2::Quiet);
  options.set_case_sensitive(false);
  for (const std::string& given : patterns) {
    const std::string pattern(absl::StripAsciiWhitespace(given));
    expressions_.push_back(std::make_shared<RE2>(RE2::QuoteMeta(Printable(pattern)), options));
    // "[local]" or "[overflow]" as a character class would match nearly everything.
    if (RE2::FullMatch(pattern, R"(\[[\w ]*\])")) continue;
    expressions_.push_back(std::make_shared<RE2>(pattern, options));
  }
}

bool Patterns::Match(const std::string& name) const {
  const std::string shown = Printable(name);
  return std::ranges::any_of(expressions_, [&](const std::shared_ptr<const RE2>& expression) {
    return expression->ok() && RE2::PartialMatch(shown, *expression);
  });
}

void SelectByLabels(const Selectors& selectors, Profile& profile) {
  if (selectors.processes.empty() && selectors.threads.empty() && selectors.labels.empty()) return;
  const IdsOrPatterns processes(selectors.processes);
  const IdsOrPatterns threads(selectors.threads);
  const LabelValues labels = ParseLabels(selectors.labels);
  const Roles roles(profile);
  std::vector<bool> keep;
  for (uint32_t set = 0; set < profile.label_sets.size(); ++set) {
    const auto find = [&](std::string_view key) { return profile.FindLabel(set, key); };
    keep.push_back((processes.Match(profile, find("pid"), find("process")) ||
                    processes.patterns().Match(roles.Name(roles.Of(set)))) &&
                   threads.Match(profile, find("tid"), find("thread")) &&
                   HasLabels(profile, set, labels));
  }
  std::erase_if(profile.samples, [&](const Sample& sample) { return !keep[sample.label_set]; });
}

void SelectByFunctions(const Selectors& selectors, Profile& profile) {
  KeepIfOnStack(selectors.functions, true, profile);
  KeepIfOnStack(selectors.ignored, false, profile);
}

absl::Status SelectSampleType(const std::string& type, Profile& profile) {
  std::string known;
  for (size_t i = 0; i < profile.sample_types.size(); ++i) {
    if (absl::EqualsIgnoreCase(profile.sample_types[i].type, absl::StripAsciiWhitespace(type))) {
      profile.shown_type = i;
      return absl::OkStatus();
    }
    absl::StrAppend(&known, i == 0 ? "" : ", ", profile.sample_types[i].type);
  }
  return absl::NotFoundError(absl::StrCat("has no sample type '", type, "', only ", known));
}

}  // namespace profrt::tools
