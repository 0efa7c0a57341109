#include "tools/query/stack_edits.h"

#include <algorithm>

#include "absl/container/flat_hash_map.h"
#include "tools/profile/frames.h"
#include "tools/profile/select.h"

namespace profrt::tools {

void EditStacks(Profile& profile, absl::FunctionRef<void(std::vector<uint32_t>& stack)> edit) {
  std::vector<uint32_t> frames;
  std::vector<uint32_t> stack;
  for (Sample& sample : profile.samples) {
    stack.assign(profile.Stack(sample).begin(), profile.Stack(sample).end());
    edit(stack);
    sample.first_frame = frames.size();
    sample.depth = stack.size();
    frames.insert(frames.end(), stack.begin(), stack.end());
  }
  profile.frames = std::move(frames);
}

uint32_t AddStandIn(Profile& profile, const std::string& name) {
  const auto function = static_cast<uint32_t>(profile.functions.size());
  profile.functions.push_back({.name = profile.strings.Intern(name)});
  profile.locations.push_back({.lines = {{.function = function}}});
  return profile.locations.size() - 1;
}

std::vector<std::string> HideFrames(const std::vector<std::string>& patterns, Profile& profile) {
  if (patterns.empty()) return {};
  const Patterns hidden(patterns);
  std::vector<std::string> unmatched = patterns;
  absl::flat_hash_map<StringId, bool> known;
  const auto matches = [&](StringId text) {
    const auto [entry, is_new] = known.try_emplace(text);
    if (is_new) entry->second = text != 0 && hidden.Match(profile.strings[text]);
    return entry->second;
  };
  for (Location& location : profile.locations) {
    // "[python]" is no binary, and `--hide python3` is meant for the standard library's files.
    if (location.mapping != kNone && !IsInterpreted(profile, location) &&
        matches(profile.mappings[location.mapping].path)) {
      location.lines.clear();
    }
    std::erase_if(location.lines, [&](const Line& line) {
      const Function& function = profile.functions[line.function];
      return matches(function.name) || matches(function.file);
    });
  }
  const uint32_t stand_in = AddStandIn(profile, "[hidden]");
  EditStacks(profile, [&](std::vector<uint32_t>& stack) {
    const size_t removed =
        std::erase_if(stack, [&](uint32_t at) { return profile.locations[at].lines.empty(); });
    if (removed != 0 && stack.empty()) stack.push_back(stand_in);
  });
  std::erase_if(unmatched, [&](const std::string& pattern) {
    const Patterns one(std::vector<std::string>{pattern});
    return std::ranges::any_of(known, [&](const auto& entry) {
      return entry.second && one.Match(profile.strings[entry.first]);
    });
  });
  return unmatched;
}

}  // namespace profrt::tools
