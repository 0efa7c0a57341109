#include "tools/render/sorted_stacks.h"

#include <algorithm>

namespace profrt::tools {

SortedStacks::SortedStacks(NamedStacks& stacks, std::span<const uint32_t> groups) {
  const Profile& profile = stacks.profile();
  size_t size = 0;
  for (const Sample& sample : profile.samples) size += stacks.Of(sample).size();
  names_.reserve(size);  // Entries point into it.
  entries_.reserve(profile.samples.size());
  std::vector<uint32_t> indexes(stacks.size(), kNone);
  for (const Sample& sample : profile.samples) {
    const std::span<const uint32_t> stack = stacks.Of(sample);
    for (auto name = stack.rbegin(); name != stack.rend(); ++name) {
      if (indexes[*name] == kNone) {
        indexes[*name] = used_names_.size();
        used_names_.push_back(*name);
      }
      names_.push_back(indexes[*name]);
    }
    entries_.push_back({std::span(names_).last(stack.size()), groups[sample.label_set],
                        profile.Value(sample), profile.Values(sample).front()});
  }
  std::ranges::sort(entries_, [](const Entry& a, const Entry& b) {
    const std::strong_ordering order = std::lexicographical_compare_three_way(
        a.names.begin(), a.names.end(), b.names.begin(), b.names.end());
    return order != 0 ? order < 0 : a.group < b.group;
  });
  size_t kept = 0;
  for (const Entry& entry : entries_) {
    Entry* last = kept == 0 ? nullptr : &entries_[kept - 1];
    if (last != nullptr && last->group == entry.group &&
        std::ranges::equal(last->names, entry.names)) {
      last->value += entry.value;
      last->first_value += entry.first_value;
    } else {
      entries_[kept++] = entry;
    }
  }
  entries_.resize(kept);
}

}  // namespace profrt::tools
