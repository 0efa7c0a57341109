// Finds the innermost of address ranges that may nest.
#ifndef PROFRT_TOOLS_SYMBOLIZE_RANGE_INDEX_H_
#define PROFRT_TOOLS_SYMBOLIZE_RANGE_INDEX_H_

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <vector>

namespace profrt::tools {

template <typename Value>
class RangeIndex {
 public:
  void Add(uint64_t begin, uint64_t end, Value value) {
    if (begin < end) ranges_.push_back({begin, end, kNoRange, std::move(value)});
  }

  // Call once, after the last Add. Of equal ranges, the one added last counts as innermost.
  void Finish() {
    std::stable_sort(ranges_.begin(), ranges_.end(), [](const Range& a, const Range& b) {
      return a.begin != b.begin ? a.begin < b.begin : a.end > b.end;
    });
    for (size_t i = 1; i < ranges_.size(); ++i) ranges_[i].outer = Holding(ranges_[i].begin, i - 1);
  }

  // Null if no range holds `address`.
  const Value* Find(uint64_t address) const {
    const auto after = std::partition_point(ranges_.begin(), ranges_.end(),
                                            [&](const Range& r) { return r.begin <= address; });
    if (after == ranges_.begin()) return nullptr;
    const size_t index = Holding(address, after - ranges_.begin() - 1);
    return index == kNoRange ? nullptr : &ranges_[index].value;
  }

 private:
  static constexpr size_t kNoRange = SIZE_MAX;

  struct Range {
    uint64_t begin;
    uint64_t end;
    size_t outer;  // The nearest earlier range that holds `begin`.
    Value value;
  };

  size_t Holding(uint64_t address, size_t index) const {
    while (index != kNoRange && ranges_[index].end <= address) index = ranges_[index].outer;
    return index;
  }

  std::vector<Range> ranges_;
};

}  // namespace profrt::tools

#endif  // PROFRT_TOOLS_SYMBOLIZE_RANGE_INDEX_H_
