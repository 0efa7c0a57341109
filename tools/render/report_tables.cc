#include "tools/render/report_tables.h"

#include <algorithm>
#include <cstdlib>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "tools/base/text.h"
#include "tools/profile/select.h"

namespace profrt::tools {
namespace {

constexpr double kOverloaded = 2;  // Times the mean of its peers.
constexpr char kCalledBy[] = " ← ";

template <typename Items>
auto First(const Items& items, size_t count) {
  return std::span(items).first(std::min(count, items.size()));
}

std::vector<std::string> Joined(std::vector<std::string> first,
                                const std::vector<std::string>& rest) {
  first.insert(first.end(), rest.begin(), rest.end());
  return first;
}

// What `groups` leave of the copies and first touches in `all`.
ByState Without(ByState all, std::span<const Group> groups) {
  for (const Group& group : groups) {
    for (const State state : {State::kCopy, State::kNew}) all.Add(state, -group.states[state]);
  }
  return all;
}

std::string OrDash(int64_t number) { return number == 0 ? "-" : absl::StrCat(number); }

std::string TimesMean(const Group& group) {
  return group.times_mean == 0 ? "-" : absl::StrFormat("%.1fx", group.times_mean);
}

// A title can be a whole command line.
std::string ShortTitle(const Group& process) {
  constexpr size_t kMaxSize = 56;
  return process.title.size() <= kMaxSize ? process.title : process.role + " ...";
}

// Leaf first, with a function that calls itself written once.
std::string StackText(const NamedStacks& stacks, std::span<const uint32_t> names) {
  // Every stack starts in the same way.
  for (; names.size() > 1; names = names.first(names.size() - 1)) {
    const std::string& root = stacks.Name(names.back());
    if (root != "_start" && !root.starts_with("__libc_start_")) break;
  }
  std::string text;
  for (auto first = names.begin(); first != names.end();) {
    const auto end =
        std::find_if(first, names.end(), [&](uint32_t name) { return name != *first; });
    absl::StrAppend(&text, text.empty() ? "" : kCalledBy, stacks.Name(*first),
                    end - first > 1 ? absl::StrCat(" ×", end - first) : "");
    first = end;
  }
  return Printable(text);
}

}  // namespace

ReportTables::ReportTables(const Profile& profile, const std::vector<IdleThreads>& idle,
                           const ReportOptions& options, Values values)
    : profile_(profile),
      idle_(idle),
      options_(options),
      values_(values),
      absolute_total_(profile.AbsoluteTotal()),
      states_(SumStates(profile)),
      stacks_(profile),
      groups_(SumGroups(stacks_)),
      functions_(SumFunctions(stacks_)) {
  if (options.by_total) SortByTotal(stacks_, functions_);
}

std::string ReportTables::Value(int64_t value) const {
  const std::string& unit = profile_.sample_types[profile_.shown_type].unit;
  return values_ == Values::kAsLoad && unit == "nanoseconds"
             ? FormatShare(value, profile_.duration_ns)
             : FormatValue(value, unit);
}

ReportTables::Cells ReportTables::Row(int64_t value, const ByState& states,
                                      const Cells& rest) const {
  if (!has_copies()) return Joined({Value(value), Share(value), ""}, rest);
  return Joined({Value(states.copied()), FormatShare(states.copied(), states_.copied()),
                 Value(states[State::kNew])},
                rest);
}

ReportTables::Cells ReportTables::Headings(const std::string& of_value, const Cells& rest) const {
  return Joined(has_copies() ? Cells{"copied", "share", "new"} : Cells{of_value, "share", ""},
                rest);
}

std::string ReportTables::Functions(size_t rows) {
  if (has_copies()) {
    Table table(4, Headings("", {"total", "function", "in"}));
    for (const FunctionSum& sum : First(functions_, rows))
      table.Add(Row(sum.own, sum.states,
                    {Value(sum.total), stacks_.Name(sum.name), stacks_.Place(sum.name)}));
    return table.DropIfNarrow({3, 5}).Render(options_.style);
  }
  const bool calls_libraries = std::ranges::any_of(
      First(functions_, rows),
      [&](const FunctionSum& sum) { return std::abs(sum.own - sum.self) > absolute_total_ / 100; });
  Table table(
      5, {"self", "share", calls_libraries ? "+libs" : "", "total", "share", "function", "in"});
  table.DropIfNarrow({4, 6, 3});
  for (const FunctionSum& sum : First(functions_, rows)) {
    table.Add({Value(sum.self), Share(sum.self),
               calls_libraries && sum.own != sum.self ? Share(sum.own) : "", Value(sum.total),
               Share(sum.total), stacks_.Name(sum.name), stacks_.Place(sum.name)});
  }
  return table.Render(options_.style);
}

std::string ReportTables::Lines(size_t rows) {
  if (!lines_) lines_ = SumLines(stacks_);
  Table table(3, Headings("self", {"line", "function"}));
  for (const LineSum& sum : First(*lines_, rows)) {
    table.Add(Row(sum.self, sum.states,
                  {FormatPlace(profile_.strings[sum.file], sum.line), stacks_.Name(sum.name)}));
  }
  return table.Render(options_.style);
}

std::string ReportTables::Stacks(size_t rows) {
  if (!hot_stacks_) hot_stacks_ = SumStacks(stacks_);
  const size_t margin = has_copies() ? 32 : 22;  // The figures.
  const size_t width =
      options_.style.width == kUnlimited && !options_.rows ? 120 : options_.style.width;
  const size_t columns = std::max(width, margin + 8) - margin;
  // Unless the rows are given, a deep stack must leave room for the other tables.
  const size_t max_lines = options_.rows ? kUnlimited : options_.height < 40 ? 2 : 3;
  Table table(3, Headings("self", {"stack"}));
  for (const StackSum& sum : First(*hot_stacks_, rows)) {
    std::vector<std::string> lines = Wrap(StackText(stacks_, stacks_.Of(*sum.sample)), columns, 2);
    if (lines.size() > max_lines) {
      lines.resize(max_lines);
      lines.back() = Wrap(lines.back(), columns - 2, 0).front() + " …";
    }
    table.Add(Row(sum.value, sum.states, {lines.front()}));
    for (const std::string& line : std::span(lines).subspan(1)) table.Add({"", "", "", line});
  }
  return table.Render(options_.style);
}

std::string ReportTables::Calls(size_t rows) {
  constexpr size_t kHottest = 3;
  std::vector<FunctionSum> chosen = functions_;
  if (!options_.calls.empty()) {
    const Patterns patterns(options_.calls);
    std::erase_if(chosen,
                  [&](const FunctionSum& f) { return !patterns.Match(stacks_.Name(f.name)); });
    if (chosen.empty()) return "\n" + Paragraph("no function matches --calls", options_.style);
  }
  chosen.resize(First(chosen, options_.calls.empty() ? kHottest : rows).size());
  std::vector<bool> wanted(stacks_.size());
  for (const FunctionSum& sum : chosen) wanted[sum.name] = true;
  const std::vector<tools::Calls> calls = SumCalls(stacks_, wanted);
  std::string out;
  for (const FunctionSum& sum : chosen) {
    Table table(2, {Value(sum.total), "share", stacks_.Name(sum.name)});
    const auto add = [&](const std::vector<Call>& list, const char* relation) {
      for (const Call& call : First(list, options_.calls.empty() ? (rows + 1) / 2 : rows)) {
        table.Add({Value(call.value), FormatShare(call.value, sum.absolute_total),
                   relation + stacks_.Name(call.name)});
      }
    };
    add(calls[sum.name].callers, "  called by ");
    add(calls[sum.name].callees, "  calls ");
    out += table.Render(options_.style);
  }
  return out;
}

Table ReportTables::GroupTable(std::span<const Group> groups, size_t rows, size_t figures,
                               const Cells& headings,
                               absl::FunctionRef<Cells(const Group&)> cells_of) const {
  Table table(figures + 3, Headings(profile_.sample_types[profile_.shown_type].type, headings));
  // A last row takes no more room than the line that would stand for it.
  const std::span<const Group> shown = First(groups, groups.size() == rows + 1 ? rows + 1 : rows);
  for (const Group& group : shown) {
    table.Add(Row(group.value, group.states, cells_of(group)),
              group.times_mean >= kOverloaded ? Ink::kRed : Ink::kPlain);
  }
  if (shown.size() < groups.size()) {
    Group rest;
    for (const Group& group : groups.subspan(shown.size())) {
      rest.value += group.value;
      rest.states.Add(group.states);
    }
    table.Add(
        Row(rest.value, rest.states,
            Joined(Cells(figures), {absl::StrCat("(", groups.size() - shown.size(), " more)")})));
  }
  return table;
}

std::string ReportTables::Roles(size_t rows) {
  if (has_copies()) {
    return GroupTable(groups_.roles, rows, 2, {"workers", "copied each", "role", "copied most"},
                      [&](const Group& g) -> Cells {
                        return {OrDash(g.workers), g.workers == 0 ? "-" : Value(g.copied_by_worker),
                                g.role, stacks_.Name(g.hottest)};
                      })
        .DropIfNarrow({6, 1})
        .Render(options_.style);
  }
  return GroupTable(
             groups_.roles, rows, 2, {"processes", "threads", "role", "hottest function"},
             [&](const Group& g) -> Cells {
               return {OrDash(g.processes), OrDash(g.threads), g.role, stacks_.Name(g.hottest)};
             })
      .DropIfNarrow({4, 3, 6})
      .Render(options_.style);
}

std::string ReportTables::Processes(size_t rows) {
  if (groups_.processes.empty()) return "";
  Table table =
      GroupTable(groups_.processes, rows, 2, {"vs peers", "pid", "process", "hottest function"},
                 [&](const Group& g) -> Cells {
                   return {TimesMean(g), OrDash(g.pid), ShortTitle(g), stacks_.Name(g.hottest)};
                 });
  int64_t rest = profile_.Total();
  for (const Group& process : groups_.processes) rest -= process.value;
  if (rest > absolute_total_ / 100)
    table.Add(Row(rest, Without(states_, groups_.processes), {"", "", "(pid not known)"}));
  return table.DropIfNarrow({6, 3}).Render(options_.style);
}

// This and the next are left out where they would repeat the table before them.
std::string ReportTables::ThreadNames(size_t rows) {
  const size_t names = groups_.thread_names.size();
  if (names <= groups_.roles.size() || names == groups_.threads.size()) return "";
  return GroupTable(groups_.thread_names, rows, 1,
                    {"threads", "thread name", "role", "hottest function"},
                    [&](const Group& g) -> Cells {
                      return {OrDash(g.threads), g.name, g.role, stacks_.Name(g.hottest)};
                    })
      .DropIfNarrow({5, 6})
      .Render(options_.style);
}

std::string ReportTables::Threads(size_t rows) {
  if (groups_.thread_names.size() <= groups_.roles.size() &&
      std::ranges::all_of(groups_.threads, [](const Group& g) { return g.tid == g.pid; })) {
    return "";
  }
  return GroupTable(
             groups_.threads, rows, 3, {"vs peers", "pid", "tid", "thread", "hottest function"},
             [&](const Group& g) -> Cells {
               return {TimesMean(g), OrDash(g.pid), OrDash(g.tid), g.name, stacks_.Name(g.hottest)};
             })
      .DropIfNarrow({4, 7, 3})
      .Render(options_.style);
}

bool ReportTables::TellsFaults() const {
  return states_[State::kFault] != 0 || (profile_.header && profile_.header->tells_faults != 0);
}

Table ReportTables::KernelTable(const std::string& of_name) const {
  return {4,
          {"cpu", TellsFaults() ? "user" : "user or fault", "syscall", TellsFaults() ? "fault" : "",
           of_name}};
}

ReportTables::Cells ReportTables::KernelRow(int64_t value, const ByState& states,
                                            const std::string& name) const {
  return {Value(value), FormatShare(states[State::kUser], value),
          FormatShare(states[State::kSyscall], value),
          TellsFaults() ? FormatShare(states[State::kFault], value) : "", name};
}

std::string ReportTables::KernelByRole(size_t rows) {
  if (states_.in_kernel() <= 0) return "";
  Table table = KernelTable("role");
  for (const Group& role : First(groups_.roles, rows))
    table.Add(KernelRow(role.value, role.states, role.role));
  return table.Render(options_.style);
}

std::string ReportTables::KernelByFunction(size_t rows) {
  std::vector<FunctionSum> sums = functions_;
  std::erase_if(sums, [](const FunctionSum& sum) { return sum.states.in_kernel() <= 0; });
  std::ranges::stable_sort(sums, std::greater(),
                           [](const FunctionSum& sum) { return sum.states.in_kernel(); });
  Table table = KernelTable("function");
  for (const FunctionSum& sum : First(sums, rows))
    table.Add(KernelRow(sum.own, sum.states, stacks_.Name(sum.name)));
  return table.Render(options_.style);
}

std::string ReportTables::Labels(size_t rows) {
  std::string out;
  const auto key = [](const Group& group) { return group.name.substr(0, group.name.find('=')); };
  for (auto last = groups_.labels.begin(); last != groups_.labels.end();) {
    const auto first = last;
    int64_t unlabelled = profile_.Total();
    for (; last != groups_.labels.end() && key(*last) == key(*first); ++last) {
      unlabelled -= last->value;
    }
    // The lines on losses tell of these.
    if (key(*first) == "imputed" || key(*first) == "bias") continue;
    // Other tables have this.
    if (key(*first) == "state" && (has_copies() || states_.in_kernel() > 0)) continue;
    Table table =
        GroupTable({first, last}, rows, 0, {"label"}, [](const Group& g) { return Cells{g.name}; });
    if (unlabelled > 0) {
      table.Add(Row(unlabelled, Without(states_, {first, last}),
                    {absl::StrCat("(no ", key(*first), ")")}));
    }
    out += table.Render(options_.style);
  }
  return out;
}

std::string ReportTables::Idle(size_t rows) {
  constexpr size_t kFrames = 4;
  Table table(2, {"idle", "threads", "thread", "role", "waiting in"});
  for (const IdleThreads& threads : First(idle_, rows)) {
    const std::span<const std::string> frames = First(threads.stack, kFrames);
    table.Add({Value(threads.value), absl::StrCat(threads.count), threads.name, threads.role,
               absl::StrJoin(frames.begin(), frames.end(), kCalledBy)});
  }
  if (rows < idle_.size()) table.Add({"", "", absl::StrCat("(", idle_.size() - rows, " more)")});
  return table.DropIfNarrow({3}).Render(options_.style);
}

}  // namespace profrt::tools
