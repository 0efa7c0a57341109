#include "tools/render/fit.h"

#include <rapidjson/encodings.h>
#include <rapidjson/memorystream.h>

#include <algorithm>
#include <clocale>
#include <cwchar>

#include "absl/strings/str_cat.h"

namespace profrt::tools {
namespace {

size_t ColumnsOf(unsigned code) {
  if (code < 0x300) return 1;
  static const auto kUnicode = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
  auto* const before = uselocale(kUnicode);
  const int columns = wcwidth(static_cast<wchar_t>(code));
  uselocale(before);
  return columns < 0 ? 1 : columns;
}

struct Prefix {
  size_t bytes = 0;
  size_t columns = 0;
};

// The longest that takes at most `columns`.
Prefix PrefixOf(std::string_view text, size_t columns) {
  Prefix prefix;
  rapidjson::MemoryStream in(text.data(), text.size());
  while (prefix.bytes < text.size()) {
    unsigned code = 0;
    rapidjson::UTF8<>::Decode(in, &code);
    const size_t next = prefix.columns + ColumnsOf(code);
    if (next > columns) break;
    prefix = {in.Tell(), next};
  }
  return prefix;
}

}  // namespace

size_t Columns(std::string_view text) { return PrefixOf(text, kUnlimited).columns; }

std::string Elide(std::string_view text, size_t columns) {
  const size_t whole = Columns(text);
  if (whole <= columns) return std::string(text);
  if (columns == 0) return "";
  const Prefix head = PrefixOf(text, columns / 3);
  const size_t tail_start = whole - (columns - head.columns - 1);
  Prefix skipped = PrefixOf(text, tail_start);
  if (skipped.columns < tail_start) skipped = PrefixOf(text, tail_start + 1);
  return absl::StrCat(std::string(text.substr(0, head.bytes)), "…",
                      std::string(text.substr(skipped.bytes)));
}

std::vector<std::string> Wrap(std::string_view text, size_t columns, size_t indent) {
  columns = std::max(columns, indent + 2);
  std::vector<std::string> lines;
  for (std::string margin; !text.empty(); margin.assign(indent, ' ')) {
    size_t end = PrefixOf(text, columns - margin.size()).bytes;
    const size_t space = text.rfind(' ', end);
    if (end < text.size() && space != std::string_view::npos &&
        space > text.find_first_not_of(' ')) {
      // A word that no line can hold may as well begin on this one.
      const std::string_view word = text.substr(space + 1, text.find(' ', space + 1) - space - 1);
      if (indent + Columns(word) <= columns) end = space;
    }
    lines.push_back(margin.append(text.substr(0, end)));
    text.remove_prefix(std::min(text.find_first_not_of(' ', end), text.size()));
  }
  return lines;
}

}  // namespace profrt::tools
