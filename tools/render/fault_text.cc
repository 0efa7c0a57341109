#include "tools/render/fault_text.h"

#include <cmath>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "tools/render/table.h"

namespace profrt::tools {
namespace {

std::string Bytes(int64_t bytes) { return FormatValue(bytes, "bytes"); }

// 0 if unknown.
int64_t RealFaults(const Coverage& coverage) {
  return coverage.header
             ? static_cast<int64_t>(std::min<uint64_t>(coverage.header->real_faults, INT64_MAX / 2))
             : 0;
}

}  // namespace

std::string FaultAmount(const Coverage& coverage) {
  const FaultCoverage faults = coverage.faults.value_or(FaultCoverage{});
  const int64_t real = RealFaults(coverage);
  const int64_t untold = faults.bytes[State::kUser] - faults.estimated_bytes;
  std::vector<std::string> parts;
  if (faults.bytes.copied() != 0 || faults.bytes[State::kNew] != 0) {
    parts = {Bytes(faults.bytes.copied()) + " copied",
             Bytes(faults.bytes[State::kNew]) + " first touched"};
  }
  if (faults.estimated_bytes != 0) parts.push_back("an estimated " + Bytes(faults.estimated_bytes));
  if (untold > 0) parts.push_back(Bytes(untold) + " copied or first touched");
  if (real == 0) parts.emplace_back("the kernel's count is unknown");
  const std::string of_real = absl::StrCat(" of ", coverage.lacks_final_reading ? "at least " : "",
                                           FormatValue(real, "count"));
  return absl::StrCat(FormatValue(faults.count, "count"), real != 0 ? of_real : "", " page faults",
                      parts.empty() ? "" : " (" + absl::StrJoin(parts, ", ") + ")");
}

std::vector<std::string> FaultLossLines(const Coverage& coverage) {
  const FaultCoverage faults = coverage.faults.value_or(FaultCoverage{});
  const format::Header header = coverage.header.value_or(format::Header{});
  std::vector<std::string> lines;
  if (faults.estimated_bytes != 0) {
    lines.push_back(absl::StrCat(
        Bytes(faults.estimated_bytes),
        " is an estimate: with no perf events, each thread's count of its faults is shared among "
        "the ticks that ",
        header.version == 0 || header.tells_faults != 0
            ? "fell in one"
            : "saw it grow, which may blame the code that ran next",
        ". That cannot tell copies from first touches, nor huge pages from small ones"));
  }
  if (faults.bytes[State::kUser] > faults.estimated_bytes) {
    lines.emplace_back(
        "a kernel before Linux 5.11 cannot tell copies from first touches, nor huge pages from "
        "small ones");
  }
  const bool is_refused = header.losses[format::kFastClockRefused].count != 0;
  if (is_refused && header.real_faults == 0 && header.real_cpu_ns != 0)
    lines.emplace_back("the kernel has counted no page faults; gVisor, for one, never does");
  // Each thread's samples are off by up to a period at its start and at its end. After each rest it
  // starts anew, so that at worst all samples are drawn by lot.
  const int64_t missing = RealFaults(coverage) - faults.count;
  const auto period = static_cast<double>(header.fault_period);
  const double chance = 3 * std::sqrt(period * period * static_cast<double>(coverage.threads + 1) +
                                      period * static_cast<double>(RealFaults(coverage)));
  if (static_cast<double>(missing) > chance + 0.05 * static_cast<double>(RealFaults(coverage))) {
    lines.push_back(absl::StrCat(FormatValue(missing, "count"), " faults have no samples: ",
                                 is_refused
                                     ? "no tick has fallen in a fault since they were made"
                                     : "those in a system call, as in a read into a new buffer, "
                                       "cannot be sampled, and profrt's own are left out"));
  }
  return lines;
}

}  // namespace profrt::tools
