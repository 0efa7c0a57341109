// Lists of numbers as short JSON strings, which script/profile.js unpacks. A browser inflates only
// in the background, and the page must be whole once it has loaded, so these are not gzipped.
#ifndef PROFRT_TOOLS_RENDER_PAGE_PACKING_H_
#define PROFRT_TOOLS_RENDER_PAGE_PACKING_H_

#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

namespace profrt::tools::page {

using Numbers = std::vector<uint64_t>;

// Five bits to a character, the lowest first; a sixth says that more follow. The characters are
// '?' to '~', with '>' for the backslash.
std::string Pack(std::span<const uint64_t> numbers);

// For numbers that never fall: the steps between them.
std::string PackRising(std::span<const uint64_t> numbers);

// For large numbers of which few differ: those that do, and an index into them for each.
std::array<std::string, 2> PackRepeated(std::span<const uint64_t> numbers);

}  // namespace profrt::tools::page

#endif  // PROFRT_TOOLS_RENDER_PAGE_PACKING_H_
