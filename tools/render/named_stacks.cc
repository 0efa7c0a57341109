#include "tools/render/named_stacks.h"

#include <re2/re2.h>

#include "absl/strings/str_cat.h"
#include "tools/base/text.h"
#include "tools/profile/frames.h"
#include "tools/render/table.h"

namespace profrt::tools {
namespace {

constexpr uint32_t kUnknownName = 0;

// Not of the standard library, an installed package or a launcher such as bin/gunicorn. Nor is it
// the code that starts the framework, which would have to answer for all that the framework does.
bool IsApplications(const Profile& profile, const Function& function) {
  static const auto* const kLibrary =
      new RE2(R"(^<|/(site-packages|dist-packages|lib(64)?/(python3[^/]*|ruby)|gems|vendor|bin)/)"
              R"(|^/usr/share/(php|pear|ruby)|^phar:)");
  static const auto* const kStart =
      new RE2(R"((<module>|<main>|\{main\}|<top \(required\)>|main)($| \())");
  re2::StringPiece name = profile.strings[function.name];
  return !RE2::Consume(&name, *kStart) &&
         !RE2::PartialMatch(profile.strings[function.file], *kLibrary);
}

}  // namespace

NamedStacks::NamedStacks(const Profile& profile) : profile_(profile) {
  static const std::string unknown = kUnknown;
  names_.push_back({&unknown, kNone, nullptr, Origin::kNative});
  std::vector<uint32_t> by_string(profile.strings.size(), kNone);
  by_string[0] = kUnknownName;
  for (const Location& location : profile.locations) {
    const bool is_script = IsScript(profile, location);
    if (is_script) {
      origins_.resize(profile.locations.size());
      origins_[starts_.size()] =
          IsApplications(profile, profile.functions[location.lines[0].function])
              ? Origin::kApplication
              : Origin::kLibrary;
    }
    starts_.push_back(at_locations_.size());
    if (location.lines.empty()) at_locations_.push_back(kUnknownName);
    for (const Line& line : location.lines) {
      const StringId text = profile.functions[line.function].name;
      if (by_string[text] == kNone) {
        by_string[text] = names_.size();
        names_.push_back({&profile.strings[text], location.mapping,
                          is_script ? &profile.functions[line.function] : nullptr,
                          is_script ? origins_[starts_.size() - 1] : Origin::kNative});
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

NamedStacks::Owners NamedStacks::OwnersOf(const Sample& sample) const {
  const std::span<const uint32_t> stack = profile_.Stack(sample);
  Owners owners = {{LeafOf(sample), stack.empty() ? kNone : stack.front()}};
  if (origins_.empty()) return owners;
  Origin reached = Origin::kNative;
  for (size_t i = 0; i < stack.size() && reached != Origin::kApplication; ++i) {
    if (origins_[stack[i]] <= reached) continue;
    reached = origins_[stack[i]];
    const uint32_t name = at_locations_[starts_[stack[i]]];
    if (name != owners.front().name) owners.insert(owners.begin(), {name, stack[i]});
  }
  return owners;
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
