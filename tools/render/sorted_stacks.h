// A profile's distinct named stacks, in an order that puts common roots together.
#ifndef PROFRT_TOOLS_RENDER_SORTED_STACKS_H_
#define PROFRT_TOOLS_RENDER_SORTED_STACKS_H_

#include <cstdint>
#include <span>
#include <vector>

#include "tools/render/named_stacks.h"

namespace profrt::tools {

class SortedStacks {
 public:
  struct Entry {
    std::span<const uint32_t> names;  // Root first. Indexes in used_names().
    uint32_t group;
    int64_t value;
    int64_t first_value;  // Of the first sample type: "before", in a comparison.
  };

  // Samples with the same names and the same entry in `groups`, by label set, are added.
  SortedStacks(NamedStacks& stacks, std::span<const uint32_t> groups);
  SortedStacks(const SortedStacks&) = delete;
  SortedStacks& operator=(const SortedStacks&) = delete;

  const std::vector<Entry>& entries() const { return entries_; }
  // The names that some stack has, by their numbers in NamedStacks.
  const std::vector<uint32_t>& used_names() const { return used_names_; }

 private:
  std::vector<uint32_t> used_names_;
  std::vector<uint32_t> names_;
  std::vector<Entry> entries_;
};

}  // namespace profrt::tools

#endif  // PROFRT_TOOLS_RENDER_SORTED_STACKS_H_
