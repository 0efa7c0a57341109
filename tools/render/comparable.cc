#include "tools/render/comparable.h"

#include <map>
#include <set>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/ascii.h"
#include "tools/base/text.h"
#include "tools/render/naming_hints.h"

namespace profrt::tools {
namespace {

// How well one side names one binary.
struct Naming {
  std::vector<uint32_t> locations;
  std::set<std::string> file_names;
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
    Naming& naming = binaries[FileName(profile.strings[mapping.path])];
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

// `libfoo.so.1.2` and `libfoo.so.1.10.3` both give `libfoo.so.N`.
std::string WithoutVersion(const std::string& file_name) {
  std::string folded;
  for (size_t at = 0; at < file_name.size();) {
    if (absl::ascii_isdigit(file_name[at])) {
      at = file_name.find_last_not_of('.', file_name.find_first_not_of("0123456789.", at) - 1) + 1;
      folded += 'N';
    } else {
      folded += file_name[at++];
    }
  }
  return folded;
}

// Files the binaries whose names `other` lacks under their names without a version.
std::map<std::string, Naming> FoldLeftovers(const std::map<std::string, Naming>& own,
                                            const std::map<std::string, Naming>& other) {
  std::map<std::string, Naming> binaries;
  for (const auto& [name, naming] : own) {
    Naming& sum = binaries[other.contains(name) ? name : WithoutVersion(name)];
    sum.locations.insert(sum.locations.end(), naming.locations.begin(), naming.locations.end());
    sum.file_names.insert(name);
    sum.build_ids.insert(naming.build_ids.begin(), naming.build_ids.end());
    sum.names.insert(naming.names.begin(), naming.names.end());
    sum.has_unnamed |= naming.has_unnamed;
    sum.has_lines |= naming.has_lines;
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
                             own.file_names == other.file_names &&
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
  const std::map<std::string, Naming> old_files = Survey(before);
  const std::map<std::string, Naming> new_files = Survey(after);
  const std::map<std::string, Naming> old_binaries = FoldLeftovers(old_files, new_files);
  std::vector<std::string> notes;
  for (const auto& [binary, now] : FoldLeftovers(new_files, old_files)) {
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
