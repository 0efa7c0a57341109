#include "tools/cli/suggest.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "absl/strings/ascii.h"

namespace profrt::tools {
namespace {

// How many letters must be put in, taken out or changed.
size_t Distance(const std::string& from, const std::string& to) {
  std::vector<size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : from) {
    size_t diagonal = row[0]++;
    for (size_t i = 1; i < row.size(); ++i) {
      const size_t changed = diagonal + (letter == to[i - 1] ? 0 : 1);
      diagonal = std::exchange(row[i], std::min({changed, row[i] + 1, row[i - 1] + 1}));
    }
  }
  return row.back();
}

}  // namespace

std::string Suggestion(const std::string& typed, const std::vector<std::string>& known) {
  const std::string word = absl::AsciiStrToLower(typed);
  const auto distance = [&](const std::string& name) {
    return word.size() > 3 && name.starts_with(word) ? 1 : Distance(word, name);
  };
  const auto nearest = std::ranges::min_element(known, {}, distance);
  if (nearest == known.end() || *nearest == typed ||
      distance(*nearest) > std::min<size_t>(2, word.size() / 2)) {
    return "";
  }
  return " (did you mean '" + *nearest + "'?)";
}

}  // namespace profrt::tools
