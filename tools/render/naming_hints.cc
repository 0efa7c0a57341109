#include "tools/render/naming_hints.h"

#include <algorithm>
#include <map>

#include "absl/strings/str_cat.h"
#include "tools/base/text.h"
#include "tools/render/table.h"

namespace profrt::tools {

std::string FileName(const Profile& profile, const Mapping& mapping) {
  const std::string& path = profile.strings[mapping.path];
  return path.substr(path.rfind('/') + 1);
}

bool IsUnnamed(const Profile& profile, const Location& location) {
  return location.mapping != kNone && !location.lines.empty() &&
         profile.strings[profile.functions[location.lines.back().function].name].find("+0x") !=
             std::string::npos;
}

std::vector<std::string> NamingHints(const Profile& profile) {
  std::vector<int64_t> self(profile.locations.size());
  for (const Sample& sample : profile.samples) {
    if (sample.depth != 0) self[profile.Stack(sample).front()] += profile.Value(sample);
  }
  std::map<std::string, int64_t> by_hint;
  for (size_t i = 0; i < self.size(); ++i) {
    const Location& location = profile.locations[i];
    if (location.lines.empty()) continue;
    const std::string& name =
        profile.strings[profile.functions[location.lines.back().function].name];
    if (name == kGeneratedCode) {
      by_hint
          ["generated code: have its compiler write /tmp/perf-PID.map (node --perf-basic-prof)"] +=
          self[i];
    } else if (IsUnnamed(profile, location)) {
      const Mapping& mapping = profile.mappings[location.mapping];
      // An export keeps the offsets, and not the reason for them.
      const std::string hint = mapping.hint != 0
                                   ? profile.strings[mapping.hint]
                                   : "it had gone or was stripped when this was exported";
      by_hint[profile.strings[mapping.path] + ": " + hint] += self[i];
    }
  }
  std::vector<std::pair<std::string, int64_t>> hints(by_hint.begin(), by_hint.end());
  std::ranges::stable_sort(hints, [](const auto& a, const auto& b) { return a.second > b.second; });
  const int64_t total = profile.AbsoluteTotal();
  std::vector<std::string> lines;
  for (const auto& [hint, value] : hints) {
    lines.push_back(absl::StrCat("no names for ",
                                 value == 0 ? "some callers" : FormatShare(value, total), " in ",
                                 Printable(hint)));
  }
  return lines;
}

}  // namespace profrt::tools
