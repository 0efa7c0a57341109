#include "tools/profile/profile.h"

#include <algorithm>
#include <cstdlib>

namespace profrt::tools {

StringId StringTable::Intern(std::string_view text) {
  if (const StringId id = Find(text); id != kNone) return id;
  const auto id = static_cast<StringId>(strings_.size());
  ids_.emplace(strings_.emplace_back(text), id);
  return id;
}

StringId StringTable::Find(std::string_view text) const {
  const auto entry = ids_.find(absl::string_view(text.data(), text.size()));
  return entry == ids_.end() ? kNone : entry->second;
}

int64_t Profile::Total() const {
  int64_t total = 0;
  for (const Sample& sample : samples) total += Value(sample);
  return total;
}

int64_t Profile::AbsoluteTotal() const {
  int64_t total = 0;
  for (const Sample& sample : samples) total += std::abs(Value(sample));
  return total;
}

std::vector<std::string> Profile::FunctionNames(const Sample& sample) const {
  std::vector<std::string> names;
  for (const uint32_t location : Stack(sample)) {
    for (const Line& line : locations[location].lines) {
      names.push_back(strings[functions[line.function].name]);
    }
  }
  return names;
}

const Label* Profile::FindLabel(uint32_t label_set, std::string_view key) const {
  for (const Label& label : label_sets[label_set]) {
    if (strings[label.key] == key) return &label;
  }
  return nullptr;
}

std::string Profile::LabelText(const Label& label) const {
  return label.text != 0 ? strings[label.text] : std::to_string(label.number);
}

std::string Profile::LabelText(const Sample& sample, std::string_view key) const {
  const Label* label = FindLabel(sample.label_set, key);
  return label == nullptr ? "" : LabelText(*label);
}

int64_t Profile::LabelNumber(const Sample& sample, std::string_view key) const {
  const Label* label = FindLabel(sample.label_set, key);
  return label == nullptr ? 0 : label->number;
}

void Profile::AddSample(std::span<const uint32_t> stack, std::span<const int64_t> sample_values,
                        uint32_t label_set) {
  samples.push_back({static_cast<uint32_t>(frames.size()), static_cast<uint32_t>(stack.size()),
                     static_cast<uint32_t>(values.size()), label_set});
  frames.insert(frames.end(), stack.begin(), stack.end());
  values.insert(values.end(), sample_values.begin(), sample_values.end());
}

void Profile::AddTimed(Sample& sample, TimedSample timed) {
  timed.previous = std::exchange(sample.last_timed, timeline.samples.size());
  timeline.samples.push_back(timed);
}

void Profile::DropTimeline() {
  timeline = {};
  for (Sample& sample : samples) sample.last_timed = kNone;
}

void AddInterpreter(const Interpreter& interpreter, std::vector<Interpreter>& interpreters) {
  constexpr size_t kMaxInterpreters = 256;
  if (static_cast<size_t>(interpreter.language) < format::kLanguageMappings.size() &&
      interpreter.status <= format::InterpreterStatus::kFaultsNotOurs &&
      interpreters.size() < kMaxInterpreters &&
      std::ranges::count(interpreters, interpreter) == 0) {
    interpreters.push_back(interpreter);
  }
}

std::optional<format::Language> LanguageOfMapping(std::string_view path) {
  const auto* const found = std::ranges::find(format::kLanguageMappings, path);
  if (found == format::kLanguageMappings.end()) return std::nullopt;
  return static_cast<format::Language>(found - format::kLanguageMappings.begin());
}

std::optional<format::Marker> MarkerNamed(std::string_view name) {
  for (uint32_t marker = format::kTruncated; marker < format::kFirstLocationId; ++marker) {
    if (name == format::kFixedStrings[marker]) return static_cast<format::Marker>(marker);
  }
  return std::nullopt;
}

}  // namespace profrt::tools
