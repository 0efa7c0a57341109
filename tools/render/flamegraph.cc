#include "tools/render/flamegraph.h"

#include <algorithm>
#include <map>
#include <numeric>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "tools/render/coverage_text.h"
#include "tools/render/json.h"
#include "tools/render/naming_hints.h"
#include "tools/render/sorted_stacks.h"
#include "tools/render/table.h"

namespace profrt::tools {
namespace {

constexpr char kHtml[] =
#include "tools/render/page/flamegraph.html.inc"
    ;
constexpr char kStyle[] =
#include "tools/render/page/flamegraph.css.inc"
    ;
constexpr char kScript[] =
#include "tools/render/page/flamegraph.js.inc"
    ;

// Something to filter by, and each label set's value of it.
struct Facet {
  void Set(uint32_t label_set, const std::string& value) {
    of_sets.resize(label_set + 1);
    of_sets[label_set] = interner.Intern(value, values) + 1;
  }

  std::string key;
  std::vector<std::string> values;
  std::vector<uint32_t> of_sets;  // From 1. 0, or nothing past the end, is no value.
  Interner<std::string> interner;
};

std::vector<Facet> FindFacets(const Profile& profile) {
  constexpr size_t kMaxFacets = 32;
  enum : size_t { kRole, kProcess, kThreadName, kThread, kFirstLabel };
  std::vector<Facet> facets(kFirstLabel);
  facets[kRole].key = "role";
  facets[kProcess].key = "process";
  facets[kThreadName].key = "thread name";
  facets[kThread].key = "thread";
  std::map<StringId, size_t> by_key;
  // What was not selected stays out of the page.
  std::vector<bool> used(profile.label_sets.size());
  for (const Sample& sample : profile.samples) used[sample.label_set] = true;
  const Roles roles(profile);
  for (uint32_t set = 0; set < used.size(); ++set) {
    if (!used[set]) continue;
    const std::string& role = roles.Name(roles.Of(set));
    const Label* thread = profile.FindLabel(set, "thread");
    const std::string name = thread == nullptr ? "" : profile.LabelText(*thread);
    if (!role.empty()) facets[kRole].Set(set, role);
    if (!name.empty()) facets[kThreadName].Set(set, name);
    for (const Label& label : profile.label_sets[set]) {
      const std::string& key = profile.strings[label.key];
      const std::string text = profile.LabelText(label);
      if (key == "pid") facets[kProcess].Set(set, absl::StrCat(text, " ", role));
      if (key == "tid") facets[kThread].Set(set, absl::StrCat(text, " ", name));
      if (IsIdentityLabel(key)) continue;
      const size_t index = by_key.try_emplace(label.key, facets.size()).first->second;
      if (index >= kMaxFacets) continue;
      if (index == facets.size()) facets.emplace_back().key = key;
      facets[index].Set(set, text);
    }
  }
  std::erase_if(facets, [](const Facet& facet) { return facet.values.empty(); });
  return facets;
}

// Writes each stack as: label set, value, [value before,] how many frames it shares with the stack
// before it, how many more it has, and their names. Returns the names in the order numbered.
std::vector<uint32_t> WriteStacks(Json& json, NamedStacks& stacks, bool is_diff) {
  std::vector<uint32_t> sets(stacks.profile().label_sets.size());
  std::iota(sets.begin(), sets.end(), 0);
  const SortedStacks sorted(stacks, sets);
  std::span<const uint32_t> last;
  json.List("stacks", sorted.entries(), [&](const SortedStacks::Entry& entry) {
    const size_t shared =
        std::mismatch(last.begin(), last.end(), entry.names.begin(), entry.names.end()).first -
        last.begin();
    json.Value(entry.group);
    json.Value(std::max<int64_t>(entry.value, 0));
    if (is_diff) json.Value(std::max<int64_t>(entry.first_value, 0));
    json.Value(shared);
    json.Value(entry.names.size() - shared);
    for (const uint32_t name : entry.names.subspan(shared)) json.Value(name);
    last = entry.names;
  });
  return sorted.used_names();
}

std::string Page(const Profile& profile, bool is_diff, const std::string& title,
                 const std::string& summary, const std::vector<std::string>& notes) {
  NamedStacks stacks(profile);
  Json json;
  const auto write_text = [&](const std::string& text) { json.Value(Printable(text)); };
  json.Object([&] {
    json.Field("title", Printable(title));
    json.Field("summary", summary);
    json.List("notes", notes, write_text);
    const Unit unit = Unit::Named(profile.sample_types[profile.shown_type].unit);
    json.Field("unit", Printable(unit.base));
    json.Field("unitFactor", static_cast<int64_t>(unit.factor));
    json.Field("isDiff", is_diff);
    json.Objects("facets", FindFacets(profile), [&](const Facet& facet) {
      json.Field("key", Printable(facet.key));
      json.List("values", facet.values, write_text);
      json.Field("ofSets", [&] { json.Values(facet.of_sets); });
    });
    const std::vector<uint32_t> names = WriteStacks(json, stacks, is_diff);
    json.List("names", names, [&](uint32_t name) { write_text(stacks.Name(name)); });
    std::vector<std::string> modules;
    Interner<std::string> interner;
    json.List("moduleOfName", names,
              [&](uint32_t name) { json.Value(interner.Intern(stacks.Module(name), modules)); });
    json.List("modules", modules, write_text);
  });
  // With no "<" in it, nothing can end the element that holds the data.
  const std::string data = absl::StrReplaceAll(json.Text(), {{"<", "\\u003c"}});
  return absl::StrReplaceAll(kHtml,
                             {{"/*style*/", kStyle}, {"/*script*/", kScript}, {"/*data*/", data}});
}

}  // namespace

std::string FlameGraphPage(const Profile& profile, const Coverage& coverage,
                           const std::string& title) {
  std::vector<std::string> notes = LossLines(coverage);
  for (std::string& hint : NamingHints(profile)) notes.push_back(std::move(hint));
  if (const int64_t negative = (profile.Total() - profile.AbsoluteTotal()) / 2; negative != 0) {
    notes.push_back(
        absl::StrCat(FormatValue(negative, coverage.type.unit),
                     " is in negative values; only stacks that sum to more than zero are drawn"));
  }
  return Page(profile, false, title, CoverageLine(coverage), notes);
}

std::string DiffPage(const Comparison& comparison, const std::string& title) {
  return Page(comparison.profile, true, title, DiffLine(comparison), comparison.notes);
}

}  // namespace profrt::tools
