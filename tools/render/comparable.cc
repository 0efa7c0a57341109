#include "tools/render/comparable.h"

#include <map>
#include <set>

#include "absl/container/flat_hash_set.h"
#include "tools/render/naming_hints.h"

namespace profrt::tools {
namespace {

// How well one side names one binary.
struct Naming {
  std::vector<uint32_t> locations;
  std::set<std::string> build_ids;
  absl::flat_hash_set<std::string> names;
  bool has_unnamed = false;
  bool has_lines = false;
};

std::map<std::string, Naming> Survey(const Profile& profile) {
  std::vector<bool> used(profile.locations.size());
  for (const Sample& sample : profile.samples) {
    for (const uint32_t location : profile.Stack(sample)) used[location] = true;
  }
  std::map<std::string, Naming> binaries;
  for (uint32_t index = 0; index < used.size(); ++index) {
    const Location& location = profile.locations[index];
    if (!used[index] || location.mapping == kNone || location.lines.empty()) continue;
    const Mapping& mapping = profile.mappings[location.mapping];
    Naming& naming = binaries[FileName(profile, mapping)];
    naming.locations.push_back(index);
    naming.build_ids.insert(profile.strings[mapping.build_id]);
    naming.has_lines |= location.lines.front().number != 0;
    if (IsUnnamed(profile, location)) {
      naming.has_unnamed = true;
    } else {
      naming.names.insert(profile.strings[profile.functions[location.lines.back().function].name]);
    }
  }
  return binaries;
}

struct Losses {
  bool names = false;
  bool inlined_frames = false;
};

// Brings `own` down to what `other` can be compared with.
void Level(Profile& profile, const std::string& binary, const Naming& own, const Naming& other,
           Losses& losses) {
  // `app+0x1130` is the same code only in the same build, with the same files at hand.
  const bool offsets_match = own.build_ids == other.build_ids && !own.build_ids.contains("") &&
                             own.has_unnamed == other.has_unnamed &&
                             own.names.empty() == other.names.empty();
  // A function that only we name may be among the other's unnamed ones.
  const bool other_names_less = other.has_unnamed && !other.has_lines &&
                                (!own.has_unnamed || own.has_lines || other.names.empty());
  uint32_t whole = kNone;
  for (const uint32_t index : own.locations) {
    Location& location = profile.locations[index];
    const std::string& name =
        profile.strings[profile.functions[location.lines.back().function].name];
    if (IsUnnamed(profile, location) ? !offsets_match
                                     : other_names_less && !other.names.contains(name)) {
      if (whole == kNone) {
        whole = profile.functions.size();
        profile.functions.push_back({.name = profile.strings.Intern("[" + binary + "]")});
      }
      location.lines = {{whole, 0}};
      losses.names = true;
    } else if (!other.has_lines && location.lines.size() > 1) {
      location.lines.erase(location.lines.begin(), location.lines.end() - 1);
      losses.inlined_frames = true;
    }
  }
}

}  // namespace

std::vector<std::string> MakeComparable(Profile& before, Profile& after) {
  const std::map<std::string, Naming> old_binaries = Survey(before);
  std::vector<std::string> notes;
  for (const auto& [binary, now] : Survey(after)) {
    const auto then = old_binaries.find(binary);
    if (then == old_binaries.end()) continue;
    Losses losses;
    Level(before, binary, then->second, now, losses);
    Level(after, binary, now, then->second, losses);
    if (losses.names) {
      notes.push_back("[" + binary +
                      "] stands for its functions that cannot be matched, for want of names");
    } else if (losses.inlined_frames) {
      notes.push_back(binary +
                      ": inlined functions count as their callers, as one side has no lines");
    }
  }
  return notes;
}

}  // namespace profrt::tools
