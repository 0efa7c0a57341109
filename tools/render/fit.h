// Fitting text to a terminal's width. Text is UTF-8 with no control characters.
#ifndef PROFRT_TOOLS_RENDER_FIT_H_
#define PROFRT_TOOLS_RENDER_FIT_H_

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace profrt::tools {

inline constexpr size_t kUnlimited = INT32_MAX;

// How many columns it takes. A Chinese character takes two, and an accent that combines none.
size_t Columns(std::string_view text);

// Puts "…" in place of the middle, since names tend to differ at their ends.
std::string Elide(std::string_view text, size_t columns);

// Breaks it between words where it can. Lines after the first start with `indent` spaces.
std::vector<std::string> Wrap(std::string_view text, size_t columns, size_t indent);

}  // namespace profrt::tools

#endif  // PROFRT_TOOLS_RENDER_FIT_H_
