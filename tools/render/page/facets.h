// What the page's menus filter and group by: roles, processes, threads and labels.
#ifndef PROFRT_TOOLS_RENDER_PAGE_FACETS_H_
#define PROFRT_TOOLS_RENDER_PAGE_FACETS_H_

#include <cstdint>
#include <string>
#include <vector>

#include "tools/profile/profile.h"
#include "tools/render/json.h"

namespace profrt::tools::page {

// Label sets that the page cannot tell apart are one "set". What no sample has stays out of it.
class Facets {
 public:
  explicit Facets(const Profile& profile);

  // For a label set that some sample has.
  uint32_t SetOf(uint32_t label_set) const { return set_of_label_set_[label_set]; }

  // Writes the fields "facets" and "setCount".
  void Write(Json& json) const;

 private:
  struct Value {
    std::string text;
    std::string caption;  // A pid's role, or a tid's name.
  };
  struct Facet {
    std::string key;  // In the page's address.
    std::string title;
    std::vector<Value> values;  // The first stands for no value.
  };
  class Collector;

  std::vector<Facet> facets_;
  std::vector<std::vector<uint32_t>> sets_;  // Each has an index into `values` for each facet.
  std::vector<uint32_t> set_of_label_set_;
};

}  // namespace profrt::tools::page

#endif  // PROFRT_TOOLS_RENDER_PAGE_FACETS_H_
