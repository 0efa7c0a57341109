#include "tools/render/naming_hints.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "tools/base/text.h"
#include "tools/profile/frames.h"
#include "tools/render/table.h"

namespace profrt::tools {
namespace {

// Empty if it has a name.
std::string HintAt(const Profile& profile, const Location& location) {
  if (location.lines.empty()) return "";
  if (profile.strings[profile.functions[location.lines.back().function].name] == kGeneratedCode) {
    return "generated code: have its compiler write /tmp/perf-PID.map (node --perf-basic-prof)";
  }
  if (!IsUnnamed(profile, location)) return "";
  const Mapping& mapping = profile.mappings[location.mapping];
  // An export keeps the offsets, and not the reason for them.
  return absl::StrCat(profile.strings[mapping.path], ": ",
                      mapping.hint != 0 ? profile.strings[mapping.hint]
                                        : "it had gone or was stripped when this was exported");
}

}  // namespace

bool IsUnnamed(const Profile& profile, const Location& location) {
  return location.mapping != kNone && !location.lines.empty() &&
         profile.strings[profile.functions[location.lines.back().function].name].find("+0x") !=
             std::string::npos;
}

std::vector<std::string> NamingHints(const Profile& profile) {
  Interner<std::string> interner;
  std::vector<std::string> hints;
  std::vector<uint32_t> hint_at;  // By location.
  std::vector<bool> is_script;
  for (const Location& location : profile.locations) {
    const std::string hint = HintAt(profile, location);
    hint_at.push_back(hint.empty() ? kNone : interner.Intern(hint, hints));
    is_script.push_back(IsScript(profile, location));
  }
  struct Sum {
    size_t hint = 0;
    int64_t self = 0;
    int64_t as_caller = 0;
    const Sample* last_seen = nullptr;
  };
  std::vector<Sum> sums(hints.size());
  for (const Sample& sample : hints.empty() ? std::span<const Sample>() : profile.samples) {
    const std::span<const uint32_t> stack = profile.Stack(sample);
    // A script's functions tell more than the native code around them, and _start tells nothing.
    for (size_t i = 0; i < stack.size() && (i == 0 || i + 1 < stack.size()) && !is_script[stack[i]];
         ++i) {
      if (hint_at[stack[i]] == kNone) continue;
      Sum& sum = sums[hint_at[stack[i]]];
      if (std::exchange(sum.last_seen, &sample) == &sample) continue;
      sum.hint = hint_at[stack[i]];
      (i == 0 ? sum.self : sum.as_caller) += std::abs(profile.Value(sample));
    }
  }
  std::ranges::stable_sort(sums, std::greater(),
                           [](const Sum& sum) { return std::pair(sum.self, sum.as_caller); });
  const int64_t total = profile.AbsoluteTotal();
  std::vector<std::string> lines;
  for (const Sum& sum : sums) {
    const bool is_hot = sum.self > total / 50;
    if (!is_hot && sum.as_caller <= total / 4) continue;
    lines.push_back(absl::StrCat("no names for ",
                                 is_hot ? FormatShare(sum.self, total) : "some callers", " in ",
                                 Printable(hints[sum.hint])));
  }
  return lines;
}

}  // namespace profrt::tools
