#include "tools/render/coverage_text.h"

#include <algorithm>
#include <cmath>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "tools/profile/status.h"
#include "tools/profile/text.h"
#include "tools/render/table.h"

namespace profrt::tools {
namespace {

using Lines = std::vector<std::string>;

bool IsCpuTime(const Coverage& coverage) {
  return coverage.type == ValueType{"cpu", "nanoseconds"};
}

uint64_t RealCpuNs(const Coverage& coverage) {
  return coverage.header ? coverage.header->real_cpu_ns : 0;
}

std::string Amount(const Coverage& coverage) {
  const std::string total = FormatValue(coverage.total, coverage.type.unit);
  const uint64_t real_ns = RealCpuNs(coverage);
  if (IsCpuTime(coverage)) {
    if (real_ns == 0) return absl::StrCat(total, " of CPU (real CPU time unknown)");
    // The real figure is refreshed now and then, so it can lag in a live or killed tree.
    const std::string real = FormatTime(real_ns);
    const bool lags = real_ns < static_cast<uint64_t>(coverage.total) && real != total;
    return absl::StrCat(total, " of ", real, " of CPU", lags ? " (clock reading lags)" : "");
  }
  const std::string cpu = real_ns == 0 ? "" : absl::StrCat(" (", FormatTime(real_ns), " of CPU)");
  if (coverage.type.type == "wall") return absl::StrCat(total, " of threads' elapsed time", cpu);
  return absl::StrCat(total, coverage.type.unit == "count" ? " " : " of ",
                      Printable(coverage.type.type), cpu);
}

void AddRefusals(const format::Header& header, Lines& lines) {
  constexpr std::array<const char*, format::kRefusalCount> kEffects = {
      " not sampled: no timer",
      " not sampled: no memory for a record",
      " not sampled: a seccomp filter forbids it",
      " sampled at the kernel's tick rate: no perf event",
      " to grow the file failed, so it counts as full",
  };
  for (size_t i = 0; i < kEffects.size(); ++i) {
    const format::Loss& loss = header.losses[i];
    if (loss.count == 0) continue;
    std::string& line = lines.emplace_back(i == format::kDiskRefused
                                               ? FormatCount(loss.count, "attempt", "attempts")
                                               : FormatCount(loss.count, "thread", "threads"));
    line += kEffects[i];
    if (loss.error != 0) absl::StrAppend(&line, " (", ErrorText(static_cast<int>(loss.error)), ")");
    if (loss.unseen_ns != 0) absl::StrAppend(&line, "; ", FormatTime(loss.unseen_ns), " of CPU");
  }
}

void AddSteps(const format::Header& header, Lines& lines) {
  constexpr std::array<const char*, format::kStepCount> kEffects = {
      "",
      "a title, name or label value",
      "their own labels",
      "their pid and tid",
      "their ids and exact line",
      "their ids and callers",
      "their stack and labels",
  };
  for (size_t step = format::kFullDetail + 1; step < kEffects.size(); ++step) {
    if (header.step_samples[step] == 0) continue;
    lines.push_back(absl::StrCat(FormatCount(header.step_samples[step], "sample", "samples"),
                                 " lost ", kEffects[step],
                                 ": the file was filling up (raise PROFRT_SIZE)"));
  }
}

void AddRate(const format::Header& header, Lines& lines) {
  if (header.requested_period_ns == 0 || header.period_ns <= header.requested_period_ns) return;
  const auto hertz = [](uint64_t period_ns) { return 1e9 / static_cast<double>(period_ns); };
  const std::string real = absl::StrFormat("%.0f", hertz(header.period_ns));
  const std::string asked = absl::StrFormat("%.0f", hertz(header.requested_period_ns));
  if (real == asked) return;
  lines.push_back(absl::StrCat("sampled at ", real, " Hz, not the ", asked,
                               " Hz asked for: the kernel's tick sets the rate here"));
}

// A gap that neither chance nor a recorded loss explains.
void AddGap(const Coverage& coverage, Lines& lines) {
  const format::Header& header = *coverage.header;
  if (!IsCpuTime(coverage)) return;
  auto gap = static_cast<double>(header.real_cpu_ns) - static_cast<double>(coverage.total);
  for (size_t i = 0; i < format::kFastClockRefused; ++i) {
    gap -= static_cast<double>(header.losses[i].unseen_ns);
  }
  const auto real = static_cast<double>(header.real_cpu_ns);
  const double chance = 3 * std::sqrt(real * static_cast<double>(header.period_ns));
  if (gap <= chance + 0.05 * real) return;
  lines.push_back(absl::StrCat(
      FormatTime(static_cast<uint64_t>(std::min(gap, 9e18))),
      " of CPU has no samples: the usual causes are children that are static or setuid or that "
      "cleared their environment, and the kernel's work in exec and exit"));
}

}  // namespace

std::string CoverageLine(const Coverage& coverage) {
  std::string line = "sampled " + Amount(coverage);
  if (coverage.duration_ns != 0) absl::StrAppend(&line, " in ", FormatTime(coverage.duration_ns));
  if (coverage.processes != 0)
    line += ", " + FormatCount(coverage.processes, "process", "processes");
  if (coverage.threads != 0) line += ", " + FormatCount(coverage.threads, "thread", "threads");
  // Other programs do not mark the stacks that they cut.
  if (coverage.total != 0 && (coverage.header || coverage.processes != 0)) {
    absl::StrAppend(&line, ", ", FormatShare(coverage.whole, coverage.total), " whole stacks");
  }
  return line;
}

std::vector<std::string> LossLines(const Coverage& coverage) {
  constexpr std::array<const char*, format::kFirstLocationId> kCauses = {
      "",
      "the stack was deeper than 256 frames",
      "the callers could not be found, as in code with no unwind information",
      "the file had no room for the stack",
      "a collector has taken its stacks from the file",
  };
  static_assert(format::kMaxFrames == 256);
  Lines lines;
  if (coverage.header) {
    AddRefusals(*coverage.header, lines);
    AddGap(coverage, lines);
    AddRate(*coverage.header, lines);
    AddSteps(*coverage.header, lines);
  }
  for (size_t marker = format::kTruncated; marker < kCauses.size(); ++marker) {
    const int64_t value = coverage.marked[marker];
    if (value == 0) continue;
    lines.push_back(absl::StrCat(
        FormatValue(value, coverage.type.unit), " (", FormatShare(value, coverage.total),
        ") is under ", std::string(format::kFixedStrings[marker]), ": ", kCauses[marker]));
  }
  return lines;
}

}  // namespace profrt::tools
