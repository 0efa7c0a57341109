// What `profrt report` and `profrt top` print.
#ifndef PROFRT_TOOLS_RENDER_REPORT_H_
#define PROFRT_TOOLS_RENDER_REPORT_H_

#include <string>
#include <vector>

#include "tools/profile/coverage.h"
#include "tools/profile/profile.h"

namespace profrt::tools {

struct ReportOptions {
  size_t rows = 20;        // Of functions. 0 is all, as for the next.
  size_t group_rows = 10;  // Of the other tables.
  bool by_total = false;
  // Patterns for the functions whose callers and callees to show; by default, the hottest.
  std::vector<std::string> calls;
  bool color = false;
};

// In each, `profile` is symbolized, and `coverage` was measured before any samples were left out.
std::string TextReport(const Profile& profile, const Coverage& coverage,
                       const ReportOptions& options);
// Has every row.
std::string JsonReport(const Profile& profile, const Coverage& coverage);
// One screen of `profrt top`: the use of a window, in percent of one CPU.
std::string TopReport(const Profile& profile, const Coverage& coverage,
                      const ReportOptions& options);

}  // namespace profrt::tools

#endif  // PROFRT_TOOLS_RENDER_REPORT_H_
