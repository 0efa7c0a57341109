#include "tools/render/export.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "tools/base/text.h"
#include "tools/render/json.h"
#include "tools/render/sorted_stacks.h"

namespace profrt::tools {
namespace {

// For each label set, the index in `names` of its group.
std::vector<uint32_t> NumberGroups(const Profile& profile, Grouping grouping,
                                   std::vector<std::string>& names) {
  const Roles roles(profile);
  Interner<std::string> interner;
  std::vector<uint32_t> groups;
  for (uint32_t set = 0; set < profile.label_sets.size(); ++set) {
    groups.push_back(interner.Intern(GroupName(profile, roles, set, grouping), names));
  }
  return groups;
}

std::string FoldedName(const std::string& name) {
  return absl::StrReplaceAll(Printable(name), {{";", "\\x3b"}});
}

struct SpeedscopeProfile {
  std::string name;
  int64_t total = 0;
  std::vector<const SortedStacks::Entry*> stacks;
};

std::string SpeedscopeUnit(const std::string& unit) {
  for (const char* known : {"nanoseconds", "microseconds", "milliseconds", "seconds", "bytes"}) {
    if (unit == known) return unit;
  }
  return "none";
}

}  // namespace

std::string ExportFolded(const Profile& profile, Grouping grouping) {
  NamedStacks stacks(profile);
  std::vector<std::string> groups;
  const SortedStacks sorted(stacks, NumberGroups(profile, grouping, groups));
  for (std::string& group : groups) group = group.empty() ? "" : FoldedName(group) + ";";
  std::vector<std::string> names;
  for (const uint32_t name : sorted.used_names()) {
    names.push_back(FoldedName(stacks.Name(name)) + ";");
  }
  std::string out;
  for (const SortedStacks::Entry& entry : sorted.entries()) {
    if (entry.value == 0) continue;
    out += groups[entry.group];
    for (const uint32_t name : entry.names) out += names[name];
    out.back() = ' ';
    absl::StrAppend(&out, entry.value, "\n");
  }
  return out;
}

std::string ExportSpeedscope(const Profile& profile, Grouping grouping, const std::string& title) {
  NamedStacks stacks(profile);
  std::vector<std::string> groups;
  const SortedStacks sorted(stacks, NumberGroups(profile, grouping, groups));
  std::vector<SpeedscopeProfile> parts(groups.size());
  for (size_t i = 0; i < parts.size(); ++i) parts[i].name = groups[i].empty() ? title : groups[i];
  for (const SortedStacks::Entry& entry : sorted.entries()) {
    if (entry.value <= 0) continue;  // speedscope refuses negative weights.
    parts[entry.group].total += entry.value;
    parts[entry.group].stacks.push_back(&entry);
  }
  std::erase_if(parts, [](const SpeedscopeProfile& part) { return part.stacks.empty(); });
  std::ranges::stable_sort(parts, [](const auto& a, const auto& b) { return a.total > b.total; });
  if (parts.empty()) parts.emplace_back().name = title;

  Json json;
  const auto write_part = [&](const SpeedscopeProfile& part) {
    json.Field("type", "sampled");
    json.Field("name", part.name);
    json.Field("unit", SpeedscopeUnit(profile.sample_types[profile.shown_type].unit));
    json.Field("startValue", 0);
    json.Field("endValue", part.total);
    json.List("samples", part.stacks, [&](const auto* entry) { json.Values(entry->names); });
    json.List("weights", part.stacks, [&](const auto* entry) { json.Value(entry->value); });
  };
  const auto write_frames = [&] {
    json.Objects("frames", sorted.used_names(), [&](uint32_t name) {
      json.Field("name", stacks.Name(name));
      if (const Function* script = stacks.Script(name)) {
        json.Field("file", profile.strings[script->file]);
        json.Field("line", script->start_line);
      }
    });
  };
  json.Object([&] {
    json.Field("$schema", "https://www.speedscope.app/file-format-schema.json");
    json.Field("exporter", "profrt");
    json.Field("name", title);
    json.Field("shared", [&] { json.Object(write_frames); });
    json.Objects("profiles", parts, write_part);
  });
  return json.Text();
}

}  // namespace profrt::tools
