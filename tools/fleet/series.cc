#include "tools/fleet/series.h"

#include <unistd.h>

#include <algorithm>
#include <climits>
#include <filesystem>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "tools/base/text.h"
#include "tools/profile/merge.h"
#include "tools/profile/roles.h"

namespace profrt::tools {
namespace {

// A series may have 30 labels, of which Pyroscope adds four.
constexpr size_t kMaxFixedLabels = 10;
constexpr size_t kMaxSampleLabels = 16;
constexpr size_t kMaxTextSize = 1024;

std::string Trimmed(const std::string& text) {
  return std::string(absl::StripAsciiWhitespace(text));
}

std::string KeepOnlyWordsAnd(std::string_view allowed, std::string text) {
  std::ranges::replace_if(
      text, [&](char c) { return !absl::ascii_isalnum(c) && allowed.find(c) == allowed.npos; },
      '_');
  return text;
}

// Names that start with two underscores are Pyroscope's own.
std::string LabelName(const std::string& key) {
  const std::string name = KeepOnlyWordsAnd("", key);
  const bool is_valid = !name.empty() && !absl::ascii_isdigit(name[0]) && !name.starts_with("__");
  return is_valid ? name : "label_" + name;
}

bool IsInKernel(std::string_view state) {
  return state == format::kFixedStrings[format::kSyscallText] ||
         state == format::kFixedStrings[format::kFaultText];
}

std::string HostName() {
  std::array<char, HOST_NAME_MAX + 1> name = {};
  gethostname(name.data(), name.size() - 1);
  return KeepOnlyWordsAnd("-.", name.data());
}

}  // namespace

absl::StatusOr<Series> Series::Of(const std::string& path, const PushOptions& options) {
  const std::string given = Trimmed(options.service);
  const std::string service =
      KeepOnlyWordsAnd("-./", given.empty() ? std::filesystem::path(path).stem().string() : given);
  if (service.empty() || service.size() > kMaxTextSize || (!given.empty() && service != given)) {
    return absl::InvalidArgumentError(absl::StrCat("--service: '", given, "' is not up to ",
                                                   kMaxTextSize, " letters, digits and _ - . /"));
  }
  std::map<std::string, std::string> labels = {{"host", HostName()}};
  for (const std::string& label : options.labels) {
    const size_t equals = label.find('=');
    const std::string key = Trimmed(label.substr(0, equals));
    const std::string value = Trimmed(label.substr(equals + 1));
    const auto refuse = [&](const std::string& cause) {
      return absl::InvalidArgumentError(absl::StrCat("--label: '", label, "' ", cause));
    };
    if (equals == std::string::npos) return refuse("is not KEY=VALUE");
    if (key.size() > kMaxTextSize || value.size() > kMaxTextSize) {
      return refuse(absl::StrCat("is over ", kMaxTextSize, " bytes"));
    }
    if (std::string plain = key; std::ranges::replace(plain, '.', '_'), LabelName(key) != plain) {
      return refuse("needs a key of letters, digits, _ and . that starts with no digit or __");
    }
    // The syntax has no escapes.
    if (value.find_first_of(",{}") != std::string::npos || Printable(value) != value) {
      return refuse("has a comma, a brace or a control character in its value");
    }
    labels[key] = value;
  }
  std::erase_if(labels, [](const auto& label) { return label.second.empty(); });
  if (labels.size() > kMaxFixedLabels) {
    return absl::InvalidArgumentError(
        absl::StrCat("--label: the limit is ", kMaxFixedLabels, " labels, host included"));
  }
  return Series{service, labels};
}

std::string Series::Name() const {
  return absl::StrCat(service, "{", absl::StrJoin(labels, ",", absl::PairFormatter("=")), "}");
}

bool IsSpanLabel(std::string_view key) {
  return key == "span_id" || key == "trace_id" || key == "profile_id";
}

std::vector<Profile> SplitBySeries(Profile profile) {
  std::map<LabelSet, std::vector<Sample>> by_series;
  for (const Sample& sample : profile.samples) {
    LabelSet labels = profile.label_sets[sample.label_set];
    std::erase_if(labels,
                  [&](const Label& label) { return IsSpanLabel(profile.strings[label.key]); });
    std::sort(labels.begin(), labels.end());
    by_series[labels].push_back(sample);
  }
  std::vector<Profile> parts;
  for (auto& [labels, samples] : by_series) {
    profile.samples = std::move(samples);
    parts.push_back(Compact(profile));
  }
  return parts;
}

SeriesLabels::SeriesLabels(const Series& series)
    : fixed_{{"service_name", series.service}, {"pyroscope_spy", "profrt"}} {
  for (const auto& [key, value] : series.labels) fixed_[LabelName(key)] = value;
}

// Empty for a label that the request has already.
std::string SeriesLabels::KeyFor(const std::string& key, const std::string& value) const {
  std::string name = LabelName(key);
  for (auto same = fixed_.find(name); same != fixed_.end(); same = fixed_.find(name)) {
    if (same->second == value) return "";
    name.insert(0, "label_");
  }
  return name;
}

bool SeriesLabels::Admit(const std::string& key, const std::string& value, Clock::time_point now) {
  std::map<std::string, Clock::time_point>& values = last_used_[key];
  if (values.size() >= kMaxValues && !values.contains(value)) return false;
  values[value] = now;
  return true;
}

void SeriesLabels::Apply(Profile& profile) {
  const Clock::time_point now = Clock::now();
  for (auto& [key, values] : last_used_) {
    std::erase_if(values, [&](const auto& value) { return now - value.second > kForgetAfter; });
  }
  std::erase_if(last_used_, [](const auto& key) { return key.second.empty(); });

  // The busiest get the places that are left.
  std::map<uint32_t, int64_t> weights;
  for (const Sample& sample : profile.samples) weights[sample.label_set] += profile.Value(sample);
  std::vector<std::pair<uint32_t, int64_t>> sets(weights.begin(), weights.end());
  std::ranges::sort(sets, std::greater(), [](const auto& set) { return set.second; });

  const Roles roles(profile);
  for (const auto& [set, weight] : sets) {
    LabelSet labels = std::exchange(profile.label_sets[set], {});
    std::stable_partition(labels.begin(), labels.end(), [&](const Label& label) {
      return IsIdentityLabel(profile.strings[label.key]);
    });
    LabelSet& kept = profile.label_sets[set];
    size_t in_series = 0;
    for (const Label& label : labels) {
      if (label.text == 0) continue;
      const std::string& given = profile.strings[label.key];
      // It would triple the series of a CPU profile, whose stacks show the calls anyway.
      if (given == "state" && IsInKernel(profile.strings[label.text])) continue;
      std::string value =
          given == "process" ? roles.Name(roles.Of(set)) : profile.strings[label.text];
      const std::string key = KeyFor(given, value);
      if (key.empty() || value.empty() || profile.FindLabel(set, key) != nullptr) continue;
      if (!IsSpanLabel(key)) {
        if (++in_series > kMaxSampleLabels) continue;
        if (!Admit(key, value, now)) value = format::kOtherValue;
      }
      kept.push_back({profile.strings.Intern(key), profile.strings.Intern(value)});
    }
  }
}

}  // namespace profrt::tools
