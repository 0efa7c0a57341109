#include "tools/query/namesakes.h"

#include <algorithm>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_cat.h"
#include "tools/base/text.h"
#include "tools/profile/frames.h"

namespace profrt::tools {
namespace {

// The first lines of the functions of one name, by file.
using Places = std::map<std::string, std::set<uint32_t>>;

// What it takes to tell the functions of one name apart. It is as little as will do, so that a
// function keeps its name in a release that lies in another folder, or whose lines have moved.
struct Detail {
  size_t path_parts = 1;
  bool has_line = false;
};
// By the file's name. Empty if the function has no namesake.
using Qualifier = std::map<std::string, Detail>;

bool DifferIn(const std::vector<std::string>& paths, size_t parts) {
  std::set<std::string> endings;
  for (const std::string& path : paths) endings.insert(LastPartsOfPath(path, parts));
  return endings.size() == paths.size();
}

void Widen(Qualifier& qualifier, const Places& places) {
  constexpr size_t kMaxParts = 64;
  if (places.size() == 1 && places.begin()->second.size() == 1) return;
  std::map<std::string, std::vector<std::string>> by_file_name;
  for (const auto& [path, lines] : places) {
    by_file_name[FileName(path)].push_back(path);
    qualifier[FileName(path)].has_line |= lines.size() > 1;
  }
  for (const auto& [file_name, paths] : by_file_name) {
    size_t& parts = qualifier[file_name].path_parts;
    while (parts < kMaxParts && !DifferIn(paths, parts)) ++parts;
  }
}

// By name, for every function of an interpreted language.
using Qualifiers = absl::flat_hash_map<std::string, Qualifier>;

void Survey(const Profile& profile, Qualifiers& qualifiers) {
  absl::flat_hash_map<StringId, Places> by_name;
  for (const Location& location : profile.locations) {
    if (!IsInterpreted(profile, location)) continue;
    const Function& function = profile.functions[location.lines.front().function];
    by_name[function.name][profile.strings[function.file]].insert(function.start_line);
  }
  for (const auto& [name, places] : by_name) Widen(qualifiers[profile.strings[name]], places);
}

std::string Place(const Profile& profile, const Location& location, const Function& function,
                  const Qualifier& qualifier) {
  if (!IsInterpreted(profile, location)) {
    return location.mapping == kNone
               ? ""
               : FileName(profile.strings[profile.mappings[location.mapping].path]);
  }
  if (qualifier.empty()) return "";
  const std::string& file = profile.strings[function.file];
  const auto found = qualifier.find(FileName(file));
  const Detail detail = found != qualifier.end() ? found->second : Detail();
  std::string place = LastPartsOfPath(file, detail.path_parts);
  // As of Ruby's "<internal:/usr/lib/ruby/kernel_require.rb>".
  if (place.ends_with('>') && !place.starts_with('<')) place.pop_back();
  return detail.has_line ? absl::StrCat(place, ":", function.start_line) : place;
}

void Rename(const Qualifiers& qualifiers, Profile& profile) {
  std::vector<bool> seen(profile.functions.size());
  for (const Location& location : profile.locations) {
    for (const Line& line : location.lines) {
      if (seen[line.function]) continue;
      seen[line.function] = true;
      Function& function = profile.functions[line.function];
      const auto found = qualifiers.find(profile.strings[function.name]);
      if (found == qualifiers.end()) continue;
      const std::string place = Place(profile, location, function, found->second);
      if (place.empty()) continue;
      function.name = profile.strings.Intern(absl::StrCat(found->first, " (", place, ")"));
    }
  }
}

}  // namespace

void TellNamesakesApart(std::span<Profile* const> profiles) {
  Qualifiers qualifiers;
  for (const Profile* profile : profiles) Survey(*profile, qualifiers);
  if (qualifiers.empty()) return;
  for (Profile* profile : profiles) Rename(qualifiers, *profile);
}

}  // namespace profrt::tools
