#include "tools/render/page/rows.h"

#include <algorithm>
#include <numeric>
#include <span>
#include <string>
#include <utility>

#include "tools/base/text.h"
#include "tools/profile/frames.h"
#include "tools/render/named_stacks.h"
#include "tools/render/page/packing.h"

namespace profrt::tools::page {
namespace {

// Each sample's stack, root first. Only what some stack has gets a number, so the page does not
// give away what the selectors left out.
class SiteStacks {
 public:
  explicit SiteStacks(const Profile& profile) : profile_(profile), named_(profile) {
    std::vector<std::vector<uint32_t>> of_locations(profile.locations.size());
    for (const Sample& sample : profile.samples) {
      starts_.push_back(frames_.size());
      const std::span<const uint32_t> stack = profile.Stack(sample);
      for (uint32_t i = stack.size(); i-- > 0;) {
        std::vector<uint32_t>& sites = of_locations[stack[i]];
        if (sites.empty()) sites = SitesOf({.first_frame = sample.first_frame + i, .depth = 1});
        frames_.insert(frames_.end(), sites.begin(), sites.end());
      }
      if (stack.empty()) frames_.push_back(SitesOf(sample).front());
    }
    starts_.push_back(frames_.size());
  }

  std::span<const uint32_t> Of(uint32_t sample) const {
    return std::span(frames_).subspan(starts_[sample], starts_[sample + 1] - starts_[sample]);
  }

  // How many frames above the leaf is the one that a report charges the sample to.
  size_t OwnerHeight(const Sample& sample) {
    const std::span<const uint32_t> names = named_.Of(sample);
    return std::ranges::find(names, named_.OwnerOf(sample)) - names.begin();
  }

  void WriteFunctions(Json& json) const {
    const auto write_text = [&](const std::string& text) { json.Value(Printable(text)); };
    json.List("names", names_, [&](uint32_t name) { write_text(named_.Name(name)); });
    const auto write_texts = [&](const char* key, const char* list_key, const auto& text_of) {
      Interner<std::string> interner;
      std::vector<std::string> texts;
      Numbers indexes;
      for (size_t i = 0; i < names_.size(); ++i)
        indexes.push_back(interner.Intern(text_of(i), texts));
      json.Field(key, Pack(indexes));
      json.List(list_key, texts, write_text);
    };
    write_texts("module", "modules", [&](size_t i) { return named_.Module(names_[i]); });
    std::vector<Function> scripts;  // Empty for a native function.
    for (const uint32_t name : names_) {
      scripts.push_back(named_.Script(name) == nullptr ? Function() : *named_.Script(name));
    }
    write_texts("file", "files", [&](size_t i) { return profile_.strings[scripts[i].file]; });
    Numbers first_lines;
    for (const Function& script : scripts) first_lines.push_back(script.start_line);
    json.Field("firstLine", Pack(first_lines));
  }

  void WriteSites(Json& json) const {
    Numbers functions;
    Numbers lines;
    for (const Line& site : sites_) {
      functions.push_back(site.function);
      lines.push_back(site.number);
    }
    json.Field("functionOfSite", Pack(functions));
    json.Field("lineOfSite", Pack(lines));
  }

 private:
  // `part` has one location, or none.
  std::vector<uint32_t> SitesOf(const Sample& part) {
    const Location* location =
        part.depth == 0 ? nullptr : &profile_.locations[profile_.Stack(part).front()];
    const bool is_script = location != nullptr && IsScript(profile_, *location);
    const std::span<const uint32_t> names = named_.Of(part);
    std::vector<uint32_t> sites;
    for (size_t i = names.size(); i-- > 0;) {
      Line site = {.function = name_interner_.Intern(names[i], names_)};
      if (is_script) site.number = location->lines[i].number;
      sites.push_back(site_interner_.Intern(site, sites_));
    }
    return sites;
  }

  const Profile& profile_;
  NamedStacks named_;
  Interner<uint32_t> name_interner_;
  std::vector<uint32_t> names_;  // By function, its number in `named_`.
  Interner<Line> site_interner_;
  std::vector<Line> sites_;
  std::vector<uint32_t> frames_;
  std::vector<size_t> starts_;
};

// Each stack as how many sites it shares with the one before it, how many it adds, and those.
struct StackList {
  void Add(std::span<const uint32_t> stack) {
    const size_t common = std::ranges::mismatch(last, stack).in1 - last.begin();
    shared.push_back(common);
    added.push_back(stack.size() - common);
    sites.insert(sites.end(), stack.subspan(common).begin(), stack.end());
    last = stack;
  }

  std::span<const uint32_t> last;
  Numbers shared;
  Numbers added;
  Numbers sites;
};

// Another producer's values may be negative, and no box can be.
void WriteValues(const char* key, const std::vector<int64_t>& values, Json& json) {
  Numbers drawn;
  for (const int64_t value : values) drawn.push_back(std::max<int64_t>(value, 0));
  json.Field(key, [&] { json.Values(PackRepeated(drawn)); });
}

}  // namespace

std::vector<uint32_t> WriteRows(const Profile& profile, const Facets& facets, bool is_diff,
                                Json& json) {
  SiteStacks stacks(profile);
  const auto set_of = [&](uint32_t sample) {
    return facets.SetOf(profile.samples[sample].label_set);
  };
  std::vector<uint32_t> order(profile.samples.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, [&](uint32_t a, uint32_t b) {
    if (std::ranges::equal(stacks.Of(a), stacks.Of(b))) return set_of(a) < set_of(b);
    return std::ranges::lexicographical_compare(stacks.Of(a), stacks.Of(b));
  });

  StackList list;
  Numbers owner_heights;
  Numbers row_stacks;
  Numbers row_sets;
  std::vector<int64_t> after;
  std::vector<int64_t> before;
  std::vector<uint32_t> row_of_sample(order.size());
  for (const uint32_t sample : order) {
    const bool is_new_stack = !std::ranges::equal(list.last, stacks.Of(sample));
    if (is_new_stack) {
      list.Add(stacks.Of(sample));
      owner_heights.push_back(stacks.OwnerHeight(profile.samples[sample]));
    }
    if (is_new_stack || row_sets.back() != set_of(sample)) {
      row_stacks.push_back(list.shared.size() - 1);
      row_sets.push_back(set_of(sample));
      after.push_back(0);
      before.push_back(0);
    }
    after.back() += profile.Value(profile.samples[sample]);
    before.back() += profile.Values(profile.samples[sample]).front();
    row_of_sample[sample] = row_sets.size() - 1;
  }

  json.Field("functions", [&] { json.Object([&] { stacks.WriteFunctions(json); }); });
  json.Field("stacks", [&] {
    json.Object([&] {
      stacks.WriteSites(json);
      json.Field("shared", Pack(list.shared));
      json.Field("added", Pack(list.added));
      json.Field("sites", Pack(list.sites));
      json.Field("ownerHeights", Pack(owner_heights));
    });
  });
  json.Field("rows", [&] {
    json.Object([&] {
      json.Field("stacks", PackRising(row_stacks));
      json.Field("sets", Pack(row_sets));
      WriteValues("after", after, json);
      if (is_diff) WriteValues("before", before, json);
    });
  });
  return row_of_sample;
}

}  // namespace profrt::tools::page
