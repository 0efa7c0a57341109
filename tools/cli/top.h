// `profrt top`: a live view of the last few seconds.
#ifndef PROFRT_TOOLS_CLI_TOP_H_
#define PROFRT_TOOLS_CLI_TOP_H_

#include <chrono>

#include "absl/status/status.h"
#include "tools/query/pipeline.h"
#include "tools/render/report.h"

namespace profrt::tools {

struct TopOptions {
  std::chrono::nanoseconds interval = std::chrono::seconds(1);
  size_t count = 0;  // Of screens; 0 is until stopped.
};

// Query::window is how far back each screen looks. With a span, each screen shows that, and there
// is only one if the span can no longer change.
absl::Status RunTop(const Query& query, const TopOptions& options, const ReportOptions& report);

}  // namespace profrt::tools

#endif  // PROFRT_TOOLS_CLI_TOP_H_
