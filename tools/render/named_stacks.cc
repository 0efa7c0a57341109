#include "tools/render/named_stacks.h"

#include "absl/strings/str_cat.h"
#include "tools/base/text.h"
#include "tools/profile/frames.h"
#include "tools/render/table.h"

namespace profrt::tools {
namespace {

constexpr uint32_t kUnknownName = 0;

}  // namespace

NamedStacks::NamedStacks(const Profile& profile) : profile_(profile) {
  static const std::string unknown = kUnknown;
  names_.push_back({&unknown, kNone, nullptr});
  std::vector<uint32_t> by_string(profile.strings.size(), kNone);
  by_string[0] = kUnknownName;
  for (const Location& location : profile.locations) {
    const bool is_script = IsScript(profile, location);
    if (is_script) {
      is_script_.resize(profile.locations.size());
      is_script_[starts_.size()] = true;
    }
    starts_.push_back(at_locations_.size());
    if (location.lines.empty()) at_locations_.push_back(kUnknownName);
    for (const Line& line : location.lines) {
      const StringId text = profile.functions[line.function].name;
      if (by_string[text] == kNone) {
        by_string[text] = names_.size();
        names_.push_back({&profile.strings[text], location.mapping,
                          is_script ? &profile.functions[line.function] : nullptr});
      }
      at_locations_.push_back(by_string[text]);
    }
  }
  starts_.push_back(at_locations_.size());
}

std::string NamedStacks::Module(uint32_t name) const {
  if (names_[name].mapping == kNone) return "";
  return FileName(profile_.strings[profile_.mappings[names_[name].mapping].path]);
}

const Function* NamedStacks::Script(uint32_t name) const { return names_[name].script; }

std::string NamedStacks::Place(uint32_t name) const {
  const Function* const script = Script(name);
  return script != nullptr ? FormatPlace(profile_.strings[script->file], script->start_line)
                           : Module(name);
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

uint32_t NamedStacks::ScriptLocationOf(const Sample& sample) const {
  if (is_script_.empty()) return kNone;
  for (const uint32_t location : profile_.Stack(sample)) {
    if (is_script_[location]) return location;
  }
  return kNone;
}

uint32_t NamedStacks::OwnerOf(const Sample& sample) const {
  const uint32_t location = ScriptLocationOf(sample);
  return location == kNone ? LeafOf(sample) : at_locations_[starts_[location]];
}

bool IsBlocked(const Profile& profile, uint32_t label_set) {
  const Label* const state = profile.FindLabel(label_set, "state");
  return state != nullptr && profile.strings[state->text] == "blocked";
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
