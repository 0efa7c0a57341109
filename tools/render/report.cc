#include "tools/render/report.h"

#include <algorithm>
#include <cstdlib>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "tools/profile/select.h"
#include "tools/render/coverage_text.h"
#include "tools/render/naming_hints.h"
#include "tools/render/summary.h"
#include "tools/render/table.h"

namespace profrt::tools {
namespace {

constexpr double kOverloaded = 2;  // Times the mean of its peers.
constexpr size_t kMaxHints = 3;

template <typename Item>
std::span<const Item> First(const std::vector<Item>& items, size_t count) {
  return std::span(items).first(count == 0 ? items.size() : std::min(count, items.size()));
}

std::string OrDash(int64_t number) { return number == 0 ? "-" : absl::StrCat(number); }

// The last two parts of a path are enough to find a file.
std::string ShortPath(const std::string& path) {
  const size_t last = path.rfind('/');
  return last == std::string::npos || last == 0 ? path : path.substr(path.rfind('/', last - 1) + 1);
}

// A title can be a whole command line.
std::string ShortTitle(const Group& process) {
  constexpr size_t kMaxSize = 56;
  return process.title.size() <= kMaxSize ? process.title : process.role + " ...";
}

class Reporter {
 public:
  using Cells = std::vector<std::string>;

  // With `as_load`, values are shown as a share of the profile's duration.
  Reporter(const Profile& profile, const ReportOptions& options, bool as_load)
      : profile_(profile),
        options_(options),
        as_load_(as_load),
        total_(profile.Total()),
        absolute_total_(profile.AbsoluteTotal()),
        stacks_(profile),
        groups_(SumGroups(stacks_)),
        functions_(SumFunctions(stacks_)) {
    if (options.by_total) {
      std::ranges::stable_sort(functions_, [](const FunctionSum& a, const FunctionSum& b) {
        return std::abs(a.total) > std::abs(b.total);
      });
    }
  }

  std::string Heading(const Coverage& coverage) const {
    std::string out = Paint(CoverageLine(coverage), Ink::kBold, options_.color) + "\n";
    for (const std::string& line : LossLines(coverage)) absl::StrAppend(&out, "  ", line, "\n");
    const std::string& unit = coverage.type.unit;
    if (total_ != coverage.total) {
      // Where gains and losses cancel, a part may exceed the whole.
      const bool has_share = total_ == absolute_total_ && total_ < coverage.total;
      absl::StrAppend(&out, "selected ", FormatValue(total_, unit),
                      has_share ? ", " + FormatShare(total_, coverage.total) + " of that\n" : "\n");
    }
    if (total_ != absolute_total_) {
      absl::StrAppend(&out, "some values are negative, so shares are of ",
                      FormatValue(absolute_total_, unit), ", the sum with signs ignored\n");
    }
    return out;
  }

  std::string RoleTable() const {
    return GroupTable(
        groups_.roles, 2, {"processes", "threads", "role", "hottest function"},
        [&](const Group& g) -> Cells {
          return {OrDash(g.processes), OrDash(g.threads), g.role, stacks_.Name(g.hottest)};
        });
  }

  std::string ProcessTable() const {
    return GroupTable(
        groups_.processes, 2, {"vs peers", "pid", "process", "hottest function"},
        [&](const Group& g) -> Cells {
          return {TimesMean(g), OrDash(g.pid), ShortTitle(g), stacks_.Name(g.hottest)};
        });
  }

  // Each is left out where it would repeat the table before it.
  std::string ThreadTables() const {
    std::string out;
    if (groups_.thread_names.size() > groups_.roles.size() &&
        groups_.thread_names.size() != groups_.threads.size()) {
      out += GroupTable(groups_.thread_names, 1,
                        {"threads", "thread name", "role", "hottest function"},
                        [&](const Group& g) -> Cells {
                          return {OrDash(g.threads), g.name, g.role, stacks_.Name(g.hottest)};
                        });
    }
    const bool only_main_threads =
        std::ranges::all_of(groups_.threads, [](const Group& g) { return g.tid == g.pid; });
    if (!only_main_threads || groups_.thread_names.size() > groups_.roles.size()) {
      out += GroupTable(
          groups_.threads, 3, {"vs peers", "pid", "tid", "thread", "hottest function"},
          [&](const Group& g) -> Cells {
            return {TimesMean(g), OrDash(g.pid), OrDash(g.tid), g.name, stacks_.Name(g.hottest)};
          });
    }
    return out;
  }

  std::string LabelTables() const {
    std::string out;
    const auto key = [](const Group& group) { return group.name.substr(0, group.name.find('=')); };
    for (auto first = groups_.labels.begin(); first != groups_.labels.end();) {
      const auto last = std::find_if(first, groups_.labels.end(),
                                     [&](const Group& group) { return key(group) != key(*first); });
      out += GroupTable({first, last}, 0, {"label"}, [](const Group& g) { return Cells{g.name}; });
      first = last;
    }
    return out;
  }

  std::string FunctionTable(size_t rows) const {
    Table table(4, {"self", "share", "total", "share", "function", "in"});
    for (const FunctionSum& sum : First(functions_, rows)) {
      table.Add({Value(sum.self), Share(sum.self), Value(sum.total), Share(sum.total),
                 stacks_.Name(sum.name), stacks_.Module(sum.name)});
    }
    return table.Render(options_.color);
  }

  std::string LineTable() const {
    Table table(2, {"self", "share", "line", "function"});
    const std::vector<LineSum> lines = SumLines(stacks_);
    for (const LineSum& sum : First(lines, options_.group_rows)) {
      table.Add({Value(sum.self), Share(sum.self),
                 absl::StrCat(ShortPath(profile_.strings[sum.file]), ":", sum.line),
                 stacks_.Name(sum.name)});
    }
    return table.Render(options_.color);
  }

  std::string CallTables() {
    constexpr size_t kHottest = 3;
    std::vector<FunctionSum> chosen = functions_;
    if (!options_.calls.empty()) {
      const Patterns patterns(options_.calls);
      std::erase_if(chosen,
                    [&](const FunctionSum& f) { return !patterns.Match(stacks_.Name(f.name)); });
      if (chosen.empty()) return "\nno function matches --calls\n";
    }
    chosen.resize(First(chosen, options_.calls.empty() ? kHottest : options_.group_rows).size());
    std::vector<bool> wanted(stacks_.size());
    for (const FunctionSum& sum : chosen) wanted[sum.name] = true;
    const std::vector<Calls> calls = SumCalls(stacks_, wanted);
    const size_t rows =
        options_.calls.empty() ? (options_.group_rows + 1) / 2 : options_.group_rows;
    std::string out;
    for (const FunctionSum& sum : chosen) {
      Table table(2, {Value(sum.total), "share", stacks_.Name(sum.name)});
      const auto add = [&](const std::vector<Call>& list, const char* relation) {
        for (const Call& call : First(list, rows)) {
          table.Add({Value(call.value), FormatShare(call.value, sum.absolute_total),
                     relation + stacks_.Name(call.name)});
        }
      };
      add(calls[sum.name].callers, "  called by ");
      add(calls[sum.name].callees, "  calls ");
      out += table.Render(options_.color);
    }
    return out;
  }

  std::string Hints() const {
    const std::vector<std::string> hints = NamingHints(profile_);
    std::string out = hints.empty() ? "" : "\n";
    for (const std::string& hint : First(hints, options_.rows == 0 ? 0 : kMaxHints))
      out += hint + "\n";
    return out;
  }

 private:
  std::string Value(int64_t value) const {
    const std::string& unit = profile_.sample_types[profile_.shown_type].unit;
    return as_load_ && unit == "nanoseconds" ? FormatShare(value, profile_.duration_ns)
                                             : FormatValue(value, unit);
  }
  std::string Share(int64_t value) const { return FormatShare(value, absolute_total_); }
  static std::string TimesMean(const Group& group) {
    return group.times_mean == 0 ? "-" : absl::StrFormat("%.1fx", group.times_mean);
  }

  template <typename CellsOf>
  std::string GroupTable(const std::vector<Group>& groups, size_t figures, const Cells& headings,
                         const CellsOf& cells_of) const {
    const auto after = [](Cells first, const Cells& rest) {
      first.insert(first.end(), rest.begin(), rest.end());
      return first;
    };
    Table table(figures + 2,
                after({profile_.sample_types[profile_.shown_type].type, "share"}, headings));
    const std::span<const Group> shown = First(groups, options_.group_rows);
    for (const Group& group : shown) {
      table.Add(after({Value(group.value), Share(group.value)}, cells_of(group)),
                group.times_mean >= kOverloaded ? Ink::kRed : Ink::kPlain);
    }
    if (shown.size() < groups.size()) {
      int64_t rest = 0;
      for (const Group& group : std::span(groups).subspan(shown.size())) rest += group.value;
      Cells cells = {Value(rest), Share(rest)};
      cells.resize(figures + 2);
      table.Add(after(cells, {absl::StrCat("(", groups.size() - shown.size(), " more)")}));
    }
    return table.Render(options_.color);
  }

  const Profile& profile_;
  const ReportOptions& options_;
  bool as_load_;
  int64_t total_;
  int64_t absolute_total_;
  NamedStacks stacks_;
  Groups groups_;
  std::vector<FunctionSum> functions_;
};

}  // namespace

std::string TextReport(const Profile& profile, const Coverage& coverage,
                       const ReportOptions& options) {
  Reporter report(profile, options, false);
  return absl::StrCat(report.Heading(coverage), report.RoleTable(), report.ProcessTable(),
                      report.ThreadTables(), report.LabelTables(),
                      report.FunctionTable(options.rows), report.LineTable(), report.CallTables(),
                      report.Hints());
}

std::string TopReport(const Profile& profile, const Coverage& coverage,
                      const ReportOptions& options) {
  const Reporter report(profile, options, true);
  return absl::StrCat(report.Heading(coverage), report.RoleTable(), report.ProcessTable(),
                      report.FunctionTable(options.rows));
}

}  // namespace profrt::tools
