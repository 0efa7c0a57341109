// Names, labels and paths may hold any bytes. These make them fit to write.
#ifndef PROFRT_TOOLS_BASE_TEXT_H_
#define PROFRT_TOOLS_BASE_TEXT_H_

#include <string>
#include <string_view>

namespace profrt::tools {

// Bytes that are not UTF-8 become \xNN.
std::string ValidUtf8(std::string_view text);

// So do control characters, and those that break or reorder a line.
std::string Printable(std::string_view text);

// In quotes, if a shell needs them.
std::string ForShell(const std::string& word);

// "b/c" for the last two parts of "/a/b/c".
std::string LastPartsOfPath(std::string_view path, size_t parts);
inline std::string FileName(std::string_view path) { return LastPartsOfPath(path, 1); }

}  // namespace profrt::tools

#endif  // PROFRT_TOOLS_BASE_TEXT_H_
