#include "tools/render/report.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "tools/render/chart.h"
#include "tools/render/coverage_text.h"
#include "tools/render/naming_hints.h"
#include "tools/render/report_tables.h"

namespace profrt::tools {
namespace {

using Section = std::string (ReportTables::*)(size_t rows);

// One more step towards a full report.
struct Growth {
  Section section;
  size_t rows;
};

size_t CountLines(const std::string& text) { return std::ranges::count(text, '\n'); }

// Takes the first `needed` steps, and each later one that still fits in `height` lines.
std::string Fit(ReportTables& tables, std::span<const Section> sections,
                std::span<const Growth> steps, size_t needed, size_t height) {
  std::vector<std::string> texts(sections.size());
  size_t lines = 0;
  for (size_t step = 0; step < steps.size(); ++step) {
    std::string& text = texts[std::ranges::find(sections, steps[step].section) - sections.begin()];
    std::string longer = (tables.*steps[step].section)(steps[step].rows);
    const size_t then = lines - CountLines(text) + CountLines(longer);
    if (step >= needed && then > height) continue;
    text = std::move(longer);
    lines = then;
  }
  std::string out;
  for (const std::string& text : texts) out += text;
  return out;
}

std::string Whole(ReportTables& tables, std::span<const Section> sections, size_t rows) {
  std::string out;
  for (const Section section : sections) out += (tables.*section)(rows == 0 ? kUnlimited : rows);
  return out;
}

std::string Selection(const Profile& profile, const Coverage& coverage,
                      const std::vector<IdleThreads>& idle, const Style& style) {
  const std::string& unit = coverage.type.unit;
  int64_t idle_value = 0;
  size_t idle_count = 0;
  for (const IdleThreads& threads : idle) {
    idle_value += threads.value;
    idle_count += threads.count;
  }
  const int64_t total = profile.Total() + idle_value;
  const int64_t absolute_total = profile.AbsoluteTotal() + idle_value;
  std::string out;
  if (total != coverage.total) {
    // Where gains and losses cancel, a part may exceed the whole.
    const bool has_share = total == absolute_total && total < coverage.total;
    out += Paragraph(
        absl::StrCat("selected ", FormatValue(total, unit),
                     has_share ? ", " + FormatShare(total, coverage.total) + " of that" : ""),
        style);
  }
  if (total != absolute_total) {
    out +=
        Paragraph(absl::StrCat("some values are negative, so shares are of ",
                               FormatValue(absolute_total, unit), ", the sum with signs ignored"),
                  style);
  }
  if (!idle.empty()) {
    out += Paragraph(absl::StrCat("left out: ", FormatValue(idle_value, unit), " in ",
                                  FormatCount(idle_count, "idle thread", "idle threads"),
                                  " (--idle puts that in)"),
                     style);
  }
  return out;
}

std::string Heading(const Profile& profile, Coverage coverage, const std::vector<IdleThreads>& idle,
                    const ReportOptions& options) {
  const Style& style = options.style;
  std::string out = Paragraph(CoverageLine(coverage), style, Ink::kBold);
  if (!options.rows) coverage = WithoutTrifles(coverage);
  for (const std::string& line : LossLines(coverage)) out += Paragraph("  " + line, style);
  for (const std::string& line : InterpreterLines(profile)) out += Paragraph("  " + line, style);
  for (const std::string& line : TimeLines(profile)) out += Paragraph(line, style);
  return out + Selection(profile, coverage, idle, style);
}

std::string Hints(const Profile& profile, const ReportOptions& options) {
  std::vector<std::string> hints = NamingHints(profile);
  if (options.rows != 0) hints.resize(std::min<size_t>(hints.size(), options.rows ? 3 : 1));
  std::string out = hints.empty() ? "" : "\n";
  for (const std::string& hint : hints) out += Paragraph(hint, options.style);
  return out;
}

std::string PointerToFaults(const Profile& profile, const std::vector<Group>& roles,
                            const Style& style) {
  // Fewer samples are chance, or a program's start.
  constexpr int64_t kLeastSamples = 5;
  const int64_t least =
      std::max(profile.AbsoluteTotal() / 50,
               std::min(profile.period, INT64_MAX / kLeastSamples) * kLeastSamples);
  for (const Group& role : roles) {
    const int64_t in_faults = role.states[State::kFault];
    if (in_faults <= 0 || in_faults < least || in_faults < role.value / 10) continue;
    return Paragraph(absl::StrCat(role.role, " spends ", FormatShare(in_faults, role.value),
                                  " in page faults; PROFRT_MODE=faults shows why"),
                     style);
  }
  return "";
}

size_t LinesLeft(const ReportOptions& options, const std::string& taken) {
  return options.height - std::min(options.height, CountLines(taken));
}

}  // namespace

std::string TextReport(const Profile& profile, const Coverage& coverage,
                       const std::vector<IdleThreads>& idle, const ReportOptions& options) {
  using T = ReportTables;
  constexpr std::array kSections = {
      &T::Functions,   &T::Lines,        &T::Stacks,           &T::Calls,
      &T::Roles,       &T::KernelByRole, &T::KernelByFunction, &T::Processes,
      &T::ThreadNames, &T::Threads,      &T::Labels,           &T::Idle};
  std::vector<Growth> steps = {{&T::Functions, 4},     {&T::Stacks, 1},
                               {&T::Roles, 2},         {&T::Functions, 6},
                               {&T::Lines, 2},         {&T::Labels, 2},
                               {&T::Processes, 3},     {&T::Idle, 2},
                               {&T::Stacks, 2},        {&T::ThreadNames, 3},
                               {&T::Threads, 3},       {&T::Functions, 8},
                               {&T::Roles, 4},         {&T::Lines, 3},
                               {&T::Stacks, 3},        {&T::Labels, 5},
                               {&T::Functions, 10},    {&T::Processes, 5},
                               {&T::ThreadNames, 5},   {&T::Threads, 5},
                               {&T::Idle, 5},          {&T::Lines, 5},
                               {&T::Functions, 15},    {&T::Calls, 3},
                               {&T::Stacks, 5},        {&T::Roles, 10},
                               {&T::Labels, 10},       {&T::Processes, 10},
                               {&T::ThreadNames, 10},  {&T::Threads, 10},
                               {&T::Functions, 20},    {&T::Lines, 10},
                               {&T::KernelByRole, 10}, {&T::KernelByFunction, 10}};
  ReportTables tables(profile, idle, options, ReportTables::Values::kAsTheyAre);
  if (tables.states().copied() > 0) {
    steps[1] = {&T::Roles, 2};
    steps[2] = {&T::Lines, 2};
    steps[4] = {&T::Stacks, 1};
  }
  // A little time in the kernel gets only the room that is left.
  const bool is_much_in_kernel = tables.states().in_kernel() > profile.AbsoluteTotal() / 20;
  const auto after_threads = std::ranges::find(steps, &T::Threads, &Growth::section) + 1;
  steps.insert(is_much_in_kernel ? after_threads : steps.end() - 2,
               {{&T::KernelByRole, 2}, {&T::KernelByFunction, 3}});
  size_t needed = 2;
  if (!options.calls.empty()) {
    std::erase_if(steps, [](const Growth& step) { return step.section == &T::Calls; });
    steps.insert(steps.begin(), {&T::Calls, 10});
    ++needed;
  }
  const std::string head = Heading(profile, coverage, idle, options) +
                           PointerToFaults(profile, tables.roles(), options.style) +
                           Chart(tables.stacks(), options.style);
  const std::string hints = Hints(profile, options);
  return absl::StrCat(head,
                      options.rows
                          ? Whole(tables, kSections, *options.rows)
                          : Fit(tables, kSections, steps, needed, LinesLeft(options, head + hints)),
                      hints);
}

std::string TopReport(const Profile& profile, const Coverage& coverage,
                      const std::vector<IdleThreads>& idle, const ReportOptions& options) {
  using T = ReportTables;
  constexpr std::array kSections = {&T::Functions, &T::Lines, &T::Roles, &T::Processes};
  std::vector<Growth> steps = {{&T::Functions, 5},  {&T::Roles, 2},     {&T::Processes, 3},
                               {&T::Functions, 8},  {&T::Lines, 2},     {&T::Roles, 4},
                               {&T::Functions, 12}, {&T::Processes, 6}, {&T::Lines, 4},
                               {&T::Roles, 8},      {&T::Processes, 10}};
  for (size_t rows = 13; rows < std::min<size_t>(options.height, 100); ++rows) {
    steps.push_back({&T::Functions, rows});
  }
  ReportTables tables(profile, idle, options, ReportTables::Values::kAsLoad);
  const std::string head = Heading(profile, coverage, idle, options);
  return head + (options.rows ? Whole(tables, kSections, *options.rows)
                              : Fit(tables, kSections, steps, 1, LinesLeft(options, head)));
}

}  // namespace profrt::tools
