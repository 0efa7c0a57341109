// Where a command's results and messages go.
#ifndef PROFRT_TOOLS_BASE_OUTPUT_H_
#define PROFRT_TOOLS_BASE_OUTPUT_H_

#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"

namespace profrt::tools {

inline constexpr char kStandardOutput[] = "-";

// One line on stderr, after "profrt: ". `message` may hold any bytes.
void Say(const std::string& message);

// Whether stdout is a terminal that wants colour.
bool WantsColor();

// Of stdout, by COLUMNS and LINES or else by its terminal. 0 if unknown.
struct TerminalSize {
  size_t columns = 0;
  size_t rows = 0;
};
TerminalSize OutputSize();

// Shows on a terminal how far the symbolizer has got.
void ShowProgress(size_t done, size_t total);

// Fails with kCancelled if nobody reads any more.
absl::Status Print(std::string_view bytes);

// Finds out before any long work whether `path` can be written and is none of `inputs`.
absl::Status CheckOutput(const std::string& path, const std::vector<std::string>& inputs);

// Replaces a file by rename, so that it is never seen or left half written. Another user's
// link or pipe is refused, and their file lends the new one nothing.
absl::Status WriteOutput(const std::string& path, std::string_view bytes);

}  // namespace profrt::tools

#endif  // PROFRT_TOOLS_BASE_OUTPUT_H_
