// Names and labels may hold any bytes. These make them safe to write.
#ifndef PROFRT_TOOLS_BASE_TEXT_H_
#define PROFRT_TOOLS_BASE_TEXT_H_

#include <string>
#include <string_view>

namespace profrt::tools {

// Bytes that are not UTF-8 become \xNN.
std::string ValidUtf8(std::string_view text);

// So do control characters, and those that break or reorder a line.
std::string Printable(std::string_view text);

}  // namespace profrt::tools

#endif  // PROFRT_TOOLS_BASE_TEXT_H_
