// The tables of a report. Each has up to `rows` rows, and is empty if there is nothing to show.
#ifndef PROFRT_TOOLS_RENDER_REPORT_TABLES_H_
#define PROFRT_TOOLS_RENDER_REPORT_TABLES_H_

#include <optional>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "tools/render/report.h"
#include "tools/render/summary.h"

namespace profrt::tools {

// A sum is made when it is first needed, and only once, as a table is tried in several sizes.
class ReportTables {
 public:
  enum class Values { kAsTheyAre, kAsLoad };  // A load is a share of the profile's duration.

  // The arguments outlive this.
  ReportTables(const Profile& profile, const std::vector<IdleThreads>& idle,
               const ReportOptions& options, Values values);

  const NamedStacks& stacks() const { return stacks_; }

  std::string Functions(size_t rows);
  std::string Lines(size_t rows);
  std::string Stacks(size_t rows);
  std::string Calls(size_t rows);
  std::string Roles(size_t rows);
  std::string Processes(size_t rows);
  std::string Threads(size_t rows);
  std::string Labels(size_t rows);
  std::string Idle(size_t rows);

 private:
  using Cells = std::vector<std::string>;

  std::string Value(int64_t value) const;
  std::string Share(int64_t value) const { return FormatShare(value, absolute_total_); }
  // `headings` follow the value and its share. The first `figures` of them are numbers.
  Table GroupTable(std::span<const Group> groups, size_t rows, size_t figures,
                   const Cells& headings, absl::FunctionRef<Cells(const Group&)> cells_of) const;

  const Profile& profile_;
  const std::vector<IdleThreads>& idle_;
  const ReportOptions& options_;
  Values values_;
  int64_t absolute_total_;
  NamedStacks stacks_;
  Groups groups_;
  std::vector<FunctionSum> functions_;
  std::optional<std::vector<LineSum>> lines_;
  std::optional<std::vector<StackSum>> hot_stacks_;
};

}  // namespace profrt::tools

#endif  // PROFRT_TOOLS_RENDER_REPORT_TABLES_H_
