// What `profrt report` and `profrt top` print.
#ifndef PROFRT_TOOLS_RENDER_REPORT_H_
#define PROFRT_TOOLS_RENDER_REPORT_H_

#include <optional>
#include <string>
#include <vector>

#include "tools/profile/coverage.h"
#include "tools/profile/profile.h"
#include "tools/render/idle_threads.h"
#include "tools/render/table.h"

namespace profrt::tools {

struct ReportOptions {
  // Of each table, where 0 is all. By default, as many as fit in `height` lines.
  std::optional<size_t> rows;
  size_t height = 50;
  bool by_total = false;
  bool shows_idle_threads = false;
  // Patterns for the functions whose callers and callees to show; by default, the hottest.
  std::vector<std::string> calls;
  Style style;
};

// In each, `profile` is symbolized, and `coverage` was measured before any samples were left out.
// `idle` is what has been taken out of the profile.
std::string TextReport(const Profile& profile, const Coverage& coverage,
                       const std::vector<IdleThreads>& idle, const ReportOptions& options);
// One screen of `profrt top`: the use of a window, in percent of one CPU.
std::string TopReport(const Profile& profile, const Coverage& coverage,
                      const std::vector<IdleThreads>& idle, const ReportOptions& options);
// Has every row.
std::string JsonReport(const Profile& profile, const Coverage& coverage);

}  // namespace profrt::tools

#endif  // PROFRT_TOOLS_RENDER_REPORT_H_
