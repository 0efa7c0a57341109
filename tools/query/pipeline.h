// What every command does before it renders: read, select, symbolize.
#ifndef PROFRT_TOOLS_QUERY_PIPELINE_H_
#define PROFRT_TOOLS_QUERY_PIPELINE_H_

#include <chrono>
#include <functional>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "tools/base/output.h"
#include "tools/profile/coverage.h"
#include "tools/profile/profile.h"
#include "tools/profile/select.h"
#include "tools/symbolize/symbolizer.h"

namespace profrt::tools {

// The options that all commands share.
struct Query {
  std::vector<std::string> paths;
  std::optional<std::chrono::nanoseconds> window;  // From now; otherwise the whole run.
  Selectors selectors;
  std::string sample_type;  // Empty for the file's default.
  SymbolizerOptions symbols;
};

struct View {
  Profile profile;    // Selected and symbolized.
  Coverage coverage;  // From before the selection.
};

// Keeps binaries open between calls. Not thread-safe.
class Pipeline {
 public:
  // Gets each notice about names once, such as that a binary has gone.
  using Tell = std::function<void(const std::string& line)>;

  // By default they go to stderr.
  explicit Pipeline(const Query& query, Tell tell = Say)
      : query_(query), tell_(std::move(tell)), symbolizer_(query.symbols) {}

  // One view for each of the query's paths. Their windows cover the same time.
  absl::StatusOr<std::vector<View>> Load();

  // For a caller that does its own reading, of the query's first path.
  absl::StatusOr<View> Refine(Profile profile) { return Refine(std::move(profile), 0); }

 private:
  absl::StatusOr<std::vector<Profile>> ReadAll() const;
  absl::StatusOr<View> Refine(Profile profile, size_t path_index);
  void TellNews(const std::vector<std::string>& notices, const std::string& path);

  Query query_;
  Tell tell_;
  std::set<std::string> told_;
  Symbolizer symbolizer_;
};

}  // namespace profrt::tools

#endif  // PROFRT_TOOLS_QUERY_PIPELINE_H_
