#include "tools/fleet/metrics.h"

#include <algorithm>

#include "absl/strings/match.h"
#include "absl/strings/str_format.h"
#include "tools/profile/coverage.h"
#include "tools/profile/facts.h"

namespace profrt::tools {
namespace {

constexpr auto kStacks =
    std::to_array({"whole", "truncated", "unwind_failed", "overflow", "collected", "unreadable"});
constexpr auto kRegions = std::to_array({"samples", "locations", "mappings", "strings"});
static_assert(kStacks.size() == format::kFirstLocationId &&
              kRegions.size() == format::kRegionCount);

class Page {
 public:
  template <typename Number>
  void Add(const char* name, const char* help, Number value) {
    Describe(name, help);
    absl::StrAppendFormat(&text_, "profrt_%s %.15g\n", name, static_cast<double>(value));
  }

  // One line for each of `choices` that has a name; `value` takes its index.
  template <typename Value>
  void Add(const char* name, const char* help, const char* label,
           std::span<const char* const> choices, const Value& value) {
    Describe(name, help);
    for (size_t i = 0; i < choices.size(); ++i) {
      if (*choices[i] == '\0') continue;
      absl::StrAppendFormat(&text_, "profrt_%s{%s=\"%s\"} %.15g\n", name, label, choices[i],
                            static_cast<double>(value(i)));
    }
  }

  const std::string& text() const { return text_; }

 private:
  void Describe(const char* name, const char* help) {
    absl::StrAppendFormat(&text_, "# HELP profrt_%s %s\n# TYPE profrt_%s %s\n", name, help, name,
                          absl::EndsWith(name, "_total") ? "counter" : "gauge");
  }

  std::string text_;
};

}  // namespace

void Metrics::Add(const Profile& window) {
  Coverage coverage = MeasureCoverage(window);
  coverage.marked[0] = coverage.whole;
  if (coverage.faults) {
    has_faults_ = true;
    sampled_faults_ += coverage.faults->count;
    fault_bytes_.Add(coverage.faults->bytes);
  }
  for (size_t i = 0; i < seconds_.size() && !coverage.faults; ++i) {
    seconds_[i] += static_cast<double>(coverage.marked[i]) / 1e9;
  }
  if (window.header) AddFacts(sums_, *window.header);
}

std::string Metrics::Text(Collector& collector) const {
  const FileUse use = collector.Use();
  Page page;
  page.Add("sampled_seconds_total", "Time that samples stand for, by the state of their stack.",
           "stack", kStacks, [&](size_t i) { return seconds_[i]; });
  if (has_faults_) {
    constexpr std::array kStates = {State::kCopy, State::kNew, State::kUser};
    page.Add("sampled_fault_bytes_total", "Memory that samples of page faults stand for.", "state",
             std::array{"copy", "new", "unknown"},
             [&](size_t i) { return fault_bytes_[kStates[i]]; });
    page.Add("sampled_faults_total", "Page faults that samples stand for.", sampled_faults_);
    page.Add("faults_total", "Page faults by the kernel's count, less those of pauses.",
             sums_.real_faults);
  }
  page.Add("paused_seconds_total", "How long sampling has been paused.",
           static_cast<double>(sums_.paused_ns) / 1e9);
  page.Add(
      "cpu_seconds_total", "CPU time by the kernel's clocks, less that of pauses.",
      static_cast<double>(sums_.real_cpu_ns - std::min(sums_.paused_cpu_ns, sums_.real_cpu_ns)) /
          1e9);
  page.Add("degraded_samples_total", "Samples that lost detail because the file was filling.",
           "step", kStepNames, [&](size_t i) { return sums_.step_samples[i]; });
  page.Add("refusals_total", "Times that the runtime was denied something.", "what", kRefusalNames,
           [&](size_t i) { return sums_.losses[i].count; });
  page.Add("file_used_ratio", "The share of each region that this generation has used.", "region",
           kRegions, [&](size_t i) { return use.regions[i]; });
  page.Add("file_size_bytes", "The file's fixed size.", use.size);
  page.Add("file_generation", "The generation that writers use.", use.generation);
  page.Add("file_present", "1 if the path holds the file that is read.", collector.is_at_path());
  page.Add("file_writable", "1 if new generations can be started.", collector.can_recycle());
  return page.text();
}

}  // namespace profrt::tools
