// What every command does before it renders: read, select, symbolize, and shorten the stacks.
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
#include "tools/profile/span.h"
#include "tools/symbolize/symbolizer.h"

namespace profrt::tools {

// The options that all commands share.
struct Query {
  std::vector<std::string> paths;
  std::optional<std::chrono::nanoseconds> window;  // From now; otherwise the whole run.
  SpanQuery span;
  Selectors selectors;
  std::vector<std::string> hidden;  // Patterns for the frames to take out.
  bool native = false;              // Keep the interpreter's own C frames.
  std::string sample_type;          // Empty for the file's default.
  SymbolizerOptions symbols;
};

// Who a profile is for. A person gets no interpreter's own frames unless they ask, and a distinct
// name for each function. A program that reads pprof gets every frame, with its file and line.
enum class Audience { kPerson, kProgram };

struct View {
  Profile profile;        // Selected and symbolized.
  Coverage coverage;      // Of the span, from before the other selectors.
  std::string selection;  // The selectors as options, such as "-p worker --last 10s".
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
  absl::StatusOr<std::vector<View>> Load(Audience audience = Audience::kPerson);

  // Two views of the query's first path: all but the query's span, and then the span.
  absl::StatusOr<std::vector<View>> LoadRestAndSpan();

  // For a caller that reads windows of the query's first path. One that lies outside the span comes
  // back empty, so CheckSpan() goes first.
  absl::StatusOr<View> Refine(Profile window, Audience audience = Audience::kProgram);

 private:
  absl::StatusOr<std::vector<Profile>> ReadAll() const;
  absl::StatusOr<std::vector<View>> Refine(std::vector<Profile> profiles, Audience audience);
  // The same, but it is an error if the selectors leave nothing.
  absl::StatusOr<std::vector<View>> RefineToSomething(std::vector<Profile> profiles,
                                                      Audience audience);
  void TellNews(const std::vector<std::string>& notices, const std::string& path);

  Query query_;
  Tell tell_;
  std::set<std::string> told_;
  Symbolizer symbolizer_;
};

// Fails if the query has a span that does not parse, or that the first path does not have by now.
absl::Status CheckSpan(const Query& query);

// For a command that waits for new samples: fails if the run has finished, and says what it covers.
absl::Status CheckIsLive(const std::string& path);

}  // namespace profrt::tools

#endif  // PROFRT_TOOLS_QUERY_PIPELINE_H_
