#include "tools/render/named_stacks.h"

#include "absl/strings/str_cat.h"

namespace profrt::tools {
namespace {

constexpr uint32_t kUnknownName = 0;

}  // namespace

NamedStacks::NamedStacks(const Profile& profile) : profile_(profile) {
  static const std::string unknown = kUnknown;
  names_.push_back({&unknown, kNone});
  std::vector<uint32_t> by_string(profile.strings.size(), kNone);
  by_string[0] = kUnknownName;
  for (const Location& location : profile.locations) {
    starts_.push_back(at_locations_.size());
    if (location.lines.empty()) at_locations_.push_back(kUnknownName);
    for (const Line& line : location.lines) {
      const StringId text = profile.functions[line.function].name;
      if (by_string[text] == kNone) {
        by_string[text] = names_.size();
        names_.push_back({&profile.strings[text], location.mapping});
      }
      at_locations_.push_back(by_string[text]);
    }
  }
  starts_.push_back(at_locations_.size());
}

std::string NamedStacks::Module(uint32_t name) const {
  if (names_[name].mapping == kNone) return "";
  const std::string& path = profile_.strings[profile_.mappings[names_[name].mapping].path];
  return path.substr(path.rfind('/') + 1);
}

std::span<const uint32_t> NamedStacks::Of(const Sample& sample) {
  stack_.clear();
  for (const uint32_t location : profile_.Stack(sample)) {
    for (uint32_t i = starts_[location]; i < starts_[location + 1]; ++i) {
      stack_.push_back(at_locations_[i]);
    }
  }
  if (stack_.empty()) stack_.push_back(kUnknownName);
  return stack_;
}

uint32_t NamedStacks::LeafOf(const Sample& sample) const {
  return sample.depth == 0 ? kUnknownName : at_locations_[starts_[profile_.Stack(sample).front()]];
}

std::string GroupName(const Profile& profile, const Roles& roles, uint32_t label_set,
                      Grouping grouping) {
  if (grouping == Grouping::kFlat) return "";
  std::string name = roles.Name(roles.Of(label_set));
  const auto add = [&](const char* key, const char* prefix) {
    if (const Label* label = profile.FindLabel(label_set, key)) {
      absl::StrAppend(&name, name.empty() ? "" : " ", prefix, profile.LabelText(*label));
    }
  };
  if (grouping != Grouping::kRole) add("pid", "pid ");
  if (grouping == Grouping::kThread) {
    add("thread", "");
    add("tid", "tid ");
  }
  return name;
}

}  // namespace profrt::tools
