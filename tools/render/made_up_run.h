// For tests: a named profile with times, whose every sample is given.
#ifndef PROFRT_TOOLS_RENDER_MADE_UP_RUN_H_
#define PROFRT_TOOLS_RENDER_MADE_UP_RUN_H_

#include <array>
#include <map>
#include <string>
#include <tuple>

#include "tools/profile/profile.h"

namespace profrt::tools {

class MadeUpRun {
 public:
  static constexpr int64_t kSecond = 1'000'000'000;
  static constexpr int64_t kPeriod = 4'000'000;
  static constexpr int64_t kStart = 1'800'000'000 * kSecond;

  struct Thread {
    uint32_t tid = 1;
    std::string state = {};  // In wall mode.
  };

  explicit MadeUpRun(double seconds, const std::string& type = "cpu") {
    profile_.sample_types = {{"samples", "count"}, {type, "nanoseconds"}};
    profile_.shown_type = 1;
    profile_.period_type = profile_.sample_types[1];
    profile_.period = kPeriod;
    profile_.time_ns = profile_.timeline.run_start_ns = kStart;
    profile_.duration_ns = At(seconds) - kStart;
    profile_.timeline.has_times = true;
    profile_.timeline.extent = {kStart, At(seconds)};
  }

  static int64_t At(double seconds) { return kStart + static_cast<int64_t>(seconds * kSecond); }
  static Span Between(double begin, double end) { return {At(begin), At(end)}; }

  // One sample. With a `thinning` of 0 it is counted, but the timeline has not kept it.
  void Add(double seconds, const std::string& function, const Thread& thread,
           uint32_t thinning = 1) {
    const auto [entry, is_new] =
        samples_.try_emplace({function, thread.tid, thread.state}, profile_.samples.size());
    if (is_new) AddRecord(function, thread);
    Sample& sample = profile_.samples[entry->second];
    profile_.values[sample.first_value] += 1;
    profile_.values[sample.first_value + 1] += kPeriod;
    if (thinning == 0) return;
    profile_.AddTimed(sample, {{At(seconds), At(seconds) + 1}, kPeriod, 1, thread.tid, thinning});
  }

  // Samples at even distances, so that `function` has `load` of a CPU.
  void Fill(double begin, double end, double load, const std::string& function,
            const Thread& thread) {
    const double step = static_cast<double>(kPeriod) / kSecond / load;
    for (int i = 0; begin + (i + 0.5) * step < end; ++i)
      Add(begin + (i + 0.5) * step, function, thread);
  }

  Profile& profile() { return profile_; }

 private:
  void AddRecord(const std::string& function, const Thread& thread) {
    StringTable& strings = profile_.strings;
    const auto index = static_cast<uint32_t>(profile_.samples.size());
    profile_.functions.push_back({.name = strings.Intern(function)});
    profile_.locations.push_back({.lines = {{.function = index}}});
    LabelSet& labels = profile_.label_sets.emplace_back();
    labels = {{strings.Intern("pid"), 0, 1}, {strings.Intern("tid"), 0, thread.tid}};
    if (!thread.state.empty()) {
      labels.push_back({strings.Intern("state"), strings.Intern(thread.state)});
    }
    profile_.AddSample(std::array{index}, std::array<int64_t, 2>{}, index);
  }

  Profile profile_;
  std::map<std::tuple<std::string, uint32_t, std::string>, size_t> samples_;
};

}  // namespace profrt::tools

#endif  // PROFRT_TOOLS_RENDER_MADE_UP_RUN_H_
