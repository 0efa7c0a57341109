#include "tools/render/page/facets.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <optional>
#include <utility>

#include "tools/base/text.h"
#include "tools/profile/roles.h"
#include "tools/render/page/packing.h"

namespace profrt::tools::page {
namespace {

constexpr size_t kMaxFacets = 32;
// A server with a process for each request has nearly as many pids as samples.
constexpr size_t kMaxValues = 2000;

}  // namespace

// Gathers one facet's values, with their sizes.
class Facets::Collector {
 public:
  Collector(std::string key, std::string title) : key_(std::move(key)), title_(std::move(title)) {}

  bool empty() const { return texts_.empty(); }

  void Add(uint32_t label_set, double size, const std::string& text,
           const std::string& caption = "") {
    if (text.empty()) return;
    const uint32_t value = interner_.Intern(Printable(text), texts_);
    sums_.resize(texts_.size());
    sums_[value].size += size;
    // A process that changed its title is one process, known by the role in which it ran most.
    if (!caption.empty()) sums_[value].captions[caption] += size;
    of_label_sets_.emplace_back(label_set, value);
  }

  // Puts each label set's value into column `column` of `sets`.
  Facet Finish(size_t column, std::vector<std::vector<uint32_t>>& sets) const {
    std::vector<uint32_t> order(texts_.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, std::greater(), [&](uint32_t i) { return sums_[i].size; });
    order.resize(std::min(order.size(), kMaxValues));
    Facet facet = {Printable(key_), Printable(title_), {Value()}};
    std::vector<uint32_t> indexes(texts_.size(), kMaxValues + 1);
    for (const uint32_t value : order) {
      const std::map<std::string, double>& captions = sums_[value].captions;
      const auto most =
          std::ranges::max_element(captions, {}, [](const auto& entry) { return entry.second; });
      indexes[value] = facet.values.size();
      facet.values.push_back({texts_[value], captions.empty() ? "" : Printable(most->first)});
    }
    if (texts_.size() > kMaxValues) facet.values.push_back({"[others]", ""});
    for (const auto& [label_set, value] : of_label_sets_) sets[label_set][column] = indexes[value];
    return facet;
  }

 private:
  struct Sum {
    double size = 0;
    std::map<std::string, double> captions;
  };

  std::string key_;
  std::string title_;
  Interner<std::string> interner_;
  std::vector<std::string> texts_;
  std::vector<Sum> sums_;
  std::vector<std::pair<uint32_t, uint32_t>> of_label_sets_;
};

Facets::Facets(const Profile& profile) : set_of_label_set_(profile.label_sets.size()) {
  std::vector<std::optional<double>> sizes(profile.label_sets.size());
  for (const Sample& sample : profile.samples) {
    double size = sizes[sample.label_set].value_or(0);
    // Both sides of a comparison count.
    for (const int64_t value : profile.Values(sample)) size += std::abs(static_cast<double>(value));
    sizes[sample.label_set] = size;
  }

  enum : size_t { kRole, kProcess, kThreadName, kThread };
  std::vector<Collector> collectors = {{"role", "role"},
                                       {"process", "process"},
                                       {"thread-name", "thread name"},
                                       {"thread", "thread"}};
  std::map<StringId, size_t> by_key;
  const Roles roles(profile);
  for (uint32_t set = 0; set < sizes.size(); ++set) {
    if (!sizes[set]) continue;
    const double size = sizes[set].value_or(0);
    const std::string& role = roles.Name(roles.Of(set));
    const Label* thread = profile.FindLabel(set, "thread");
    const std::string name = thread == nullptr ? "" : profile.LabelText(*thread);
    collectors[kRole].Add(set, size, role);
    collectors[kThreadName].Add(set, size, name);
    for (const Label& label : profile.label_sets[set]) {
      const std::string& key = profile.strings[label.key];
      if (key == "pid") collectors[kProcess].Add(set, size, profile.LabelText(label), role);
      if (key == "tid") collectors[kThread].Add(set, size, profile.LabelText(label), name);
      if (IsIdentityLabel(key)) continue;
      const size_t index = by_key.try_emplace(label.key, collectors.size()).first->second;
      if (index >= kMaxFacets) continue;
      if (index == collectors.size()) collectors.emplace_back("label." + key, key);
      collectors[index].Add(set, size, profile.LabelText(label));
    }
  }
  std::erase_if(collectors, [](const Collector& collector) { return collector.empty(); });

  std::vector<std::vector<uint32_t>> values(sizes.size(), std::vector<uint32_t>(collectors.size()));
  for (const Collector& collector : collectors) {
    facets_.push_back(collector.Finish(facets_.size(), values));
  }
  Interner<std::vector<uint32_t>> interner;
  for (uint32_t set = 0; set < sizes.size(); ++set) {
    if (sizes[set]) set_of_label_set_[set] = interner.Intern(values[set], sets_);
  }
}

void Facets::Write(Json& json) const {
  json.Field("setCount", sets_.size());
  size_t column = 0;
  json.Objects("facets", facets_, [&](const Facet& facet) {
    json.Field("key", facet.key);
    json.Field("title", facet.title);
    json.List("values", facet.values, [&](const Value& value) { json.Value(value.text); });
    Interner<std::string> interner;
    std::vector<std::string> captions;
    Numbers caption_of_value;
    for (const Value& value : facet.values) {
      caption_of_value.push_back(interner.Intern(value.caption, captions));
    }
    json.Field("captions", [&] { json.Values(captions); });
    json.Field("captionOfValue", Pack(caption_of_value));
    Numbers of_sets;
    for (const std::vector<uint32_t>& set : sets_) of_sets.push_back(set[column]);
    json.Field("ofSets", Pack(of_sets));
    ++column;
  });
}

}  // namespace profrt::tools::page
