#include "tools/query/namesakes.h"

#include <algorithm>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <utility>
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
  // In the first profile that has the file.
  std::set<uint32_t> lines;
  bool has_namesakes_in_file = false;
  // Then a line may be another function's in another profile. Their order is no guide either, as a
  // profile knows only those that it sampled. So they count as one.
  bool have_lines_moved = false;
};
struct Qualifier {
  bool is_needed = false;  // Whether the function has a namesake.
  std::map<std::string, Detail> by_file_name;
};

bool DifferIn(const std::vector<std::string>& paths, size_t parts) {
  std::set<std::string> endings;
  for (const std::string& path : paths) endings.insert(LastPartsOfPath(path, parts));
  return endings.size() == paths.size();
}

void Widen(Qualifier& qualifier, const Places& places) {
  constexpr size_t kMaxParts = 64;
  qualifier.is_needed |= places.size() > 1 || places.begin()->second.size() > 1;
  std::map<std::string, std::vector<std::string>> by_file_name;
  for (const auto& [path, lines] : places) by_file_name[FileName(path)].push_back(path);
  for (const auto& [file_name, paths] : by_file_name) {
    Detail& detail = qualifier.by_file_name[file_name];
    std::set<uint32_t> lines;
    for (const std::string& path : paths) {
      const std::set<uint32_t>& in_file = places.at(path);
      lines.insert(in_file.begin(), in_file.end());
      detail.has_namesakes_in_file |= in_file.size() > 1;
    }
    if (detail.lines.empty()) detail.lines = lines;
    detail.have_lines_moved |= detail.lines != lines;
    while (detail.path_parts < kMaxParts && !DifferIn(paths, detail.path_parts))
      ++detail.path_parts;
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
  if (!qualifier.is_needed) return "";
  const std::string& file = profile.strings[function.file];
  const auto found = qualifier.by_file_name.find(FileName(file));
  const Detail detail = found != qualifier.by_file_name.end() ? found->second : Detail();
  std::string place = LastPartsOfPath(file, detail.path_parts);
  // As of Ruby's "<internal:/usr/lib/ruby/kernel_require.rb>".
  if (place.ends_with('>') && !place.starts_with('<')) place.pop_back();
  const bool has_line = detail.has_namesakes_in_file && !detail.have_lines_moved;
  return has_line ? absl::StrCat(place, ":", function.start_line) : place;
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

// From PHP 8.4 a closure is named by its place, as in "{closure:/srv/v1/index.php:10}". Unless all
// profiles have the same ones, they get the plain name of earlier versions.
void TakePlacesOutOfClosures(std::span<Profile* const> profiles) {
  constexpr std::string_view kPlaced = "{closure:";
  std::set<std::set<std::string>> name_sets;
  for (const Profile* profile : profiles) {
    std::set<std::string> names;
    for (const Function& function : profile->functions) {
      const std::string& name = profile->strings[function.name];
      if (name.starts_with(kPlaced)) names.insert(name);
    }
    name_sets.insert(std::move(names));
  }
  if (name_sets.size() <= 1) return;
  for (Profile* profile : profiles) {
    for (Function& function : profile->functions) {
      if (profile->strings[function.name].starts_with(kPlaced)) {
        function.name = profile->strings.Intern("{closure}");
      }
    }
  }
}

}  // namespace

void TellNamesakesApart(std::span<Profile* const> profiles) {
  TakePlacesOutOfClosures(profiles);
  Qualifiers qualifiers;
  for (const Profile* profile : profiles) Survey(*profile, qualifiers);
  if (qualifiers.empty()) return;
  for (Profile* profile : profiles) Rename(qualifiers, *profile);
}

}  // namespace profrt::tools
