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

  const ByState& states() const { return states_; }
  const std::vector<Group>& roles() const { return groups_.roles; }

  std::string Functions(size_t rows);
  std::string Lines(size_t rows);
  std::string Stacks(size_t rows);
  std::string Calls(size_t rows);
  std::string Roles(size_t rows);
  std::string Processes(size_t rows);
  std::string ThreadNames(size_t rows);
  std::string Threads(size_t rows);
  // CPU time split between user code, system calls and page faults.
  std::string KernelByRole(size_t rows);
  std::string KernelByFunction(size_t rows);
  std::string Labels(size_t rows);
  std::string Idle(size_t rows);

 private:
  using Cells = std::vector<std::string>;

  std::string Value(int64_t value) const;
  std::string Share(int64_t value) const { return FormatShare(value, absolute_total_); }
  // A row's first three cells, and then `rest`. They are its value and share and a blank, or where
  // pages were copied, its copies, their share and its first touches.
  Cells Row(int64_t value, const ByState& states, const Cells& rest) const;
  Cells Headings(const std::string& of_value, const Cells& rest) const;
  bool has_copies() const { return states_.copied() > 0; }
  Table KernelTable(const std::string& of_name) const;
  Cells KernelRow(int64_t value, const ByState& states, const std::string& name) const;
  bool TellsFaults() const;
  // `headings` follow those of Row(). The first `figures` of them are numbers.
  Table GroupTable(std::span<const Group> groups, size_t rows, size_t figures,
                   const Cells& headings, absl::FunctionRef<Cells(const Group&)> cells_of) const;

  const Profile& profile_;
  const std::vector<IdleThreads>& idle_;
  const ReportOptions& options_;
  Values values_;
  int64_t absolute_total_;
  ByState states_;
  NamedStacks stacks_;
  Groups groups_;
  std::vector<FunctionSum> functions_;
  std::optional<std::vector<LineSum>> lines_;
  std::optional<std::vector<StackSum>> hot_stacks_;
};

}  // namespace profrt::tools

#endif  // PROFRT_TOOLS_RENDER_REPORT_TABLES_H_
