#include "tools/profile/span_set.h"

#include <algorithm>
#include <utility>

namespace profrt::tools {
namespace {

std::vector<Span> Joined(std::vector<Span> spans) {
  std::ranges::sort(spans, {}, &Span::begin_ns);
  std::vector<Span> joined;
  for (const Span span : spans) {
    if (span.empty()) continue;
    if (joined.empty() || joined.back().end_ns < span.begin_ns) joined.push_back(span);
    joined.back().end_ns = std::max(joined.back().end_ns, span.end_ns);
  }
  return joined;
}

}  // namespace

std::vector<Span> Without(std::vector<Span> spans, std::vector<Span> cuts) {
  cuts = Joined(std::move(cuts));
  std::vector<Span> left;
  for (Span rest : Joined(std::move(spans))) {
    for (auto cut = std::ranges::upper_bound(cuts, rest.begin_ns, {}, &Span::end_ns);
         cut != cuts.end() && cut->begin_ns < rest.end_ns; ++cut) {
      if (rest.begin_ns < cut->begin_ns) left.push_back({rest.begin_ns, cut->begin_ns});
      rest.begin_ns = cut->end_ns;
    }
    if (!rest.empty()) left.push_back(rest);
  }
  return left;
}

}  // namespace profrt::tools
