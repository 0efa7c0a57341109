#include "tools/profile/merge.h"

#include <algorithm>
#include <utility>

#include "absl/hash/hash.h"
#include "absl/strings/str_cat.h"
#include "tools/profile/decode.h"
#include "tools/profile/facts.h"

namespace profrt::tools {
namespace {

std::string Describe(const std::vector<ValueType>& types) {
  std::string text;
  for (const ValueType& type : types) {
    absl::StrAppend(&text, text.empty() ? "" : ", ", type.type, "/", type.unit);
  }
  return text;
}

template <typename Import>
uint32_t Once(uint32_t& slot, const Import& import) {
  if (slot == kNone) slot = import();
  return slot;
}

}  // namespace

// Translates one profile's indexes to the sum's, copying each record on first use.
class Merger::Source {
 public:
  Source(const Profile& from, Merger& to)
      : from_(from),
        to_(to),
        strings_(from.strings.size(), kNone),
        mappings_(from.mappings.size(), kNone),
        functions_(from.functions.size(), kNone),
        locations_(from.locations.size(), kNone),
        label_sets_(from.label_sets.size(), kNone) {}

  uint32_t ImportMapping(uint32_t index) {
    return Once(mappings_[index], [&] {
      Mapping mapping = from_.mappings[index];
      mapping.path = ImportString(mapping.path);
      mapping.build_id = ImportString(mapping.build_id);
      mapping.hint = ImportString(mapping.hint);
      const auto [entry, is_new] = to_.mappings_.try_emplace(
          {mapping.path, mapping.build_id, mapping.file_offset, mapping.limit - mapping.start},
          to_.sum_.mappings.size());
      if (is_new) to_.sum_.mappings.push_back(mapping);
      return entry->second;
    });
  }

  uint32_t ImportLocation(uint32_t index) {
    return Once(locations_[index], [&] {
      Location location = from_.locations[index];
      if (location.mapping != kNone) {
        location.address -= from_.mappings[location.mapping].start;
        location.mapping = ImportMapping(location.mapping);
        location.address += to_.sum_.mappings[location.mapping].start;
      }
      for (Line& line : location.lines) line.function = ImportFunction(line.function);
      return to_.locations_.Intern(location, to_.sum_.locations);
    });
  }

  uint32_t ImportLabelSet(uint32_t index) {
    return Once(label_sets_[index], [&] {
      LabelSet labels = from_.label_sets[index];
      for (Label& label : labels) {
        label = {ImportString(label.key), ImportString(label.text), label.number,
                 ImportString(label.unit)};
      }
      std::sort(labels.begin(), labels.end());
      return to_.label_sets_.Intern(labels, to_.sum_.label_sets);
    });
  }

 private:
  StringId ImportString(StringId id) {
    return Once(strings_[id], [&] { return to_.sum_.strings.Intern(from_.strings[id]); });
  }

  uint32_t ImportFunction(uint32_t index) {
    return Once(functions_[index], [&] {
      const Function& function = from_.functions[index];
      return to_.functions_.Intern({ImportString(function.name), ImportString(function.system_name),
                                    ImportString(function.file), function.start_line},
                                   to_.sum_.functions);
    });
  }

  const Profile& from_;
  Merger& to_;
  std::vector<uint32_t> strings_;
  std::vector<uint32_t> mappings_;
  std::vector<uint32_t> functions_;
  std::vector<uint32_t> locations_;
  std::vector<uint32_t> label_sets_;
};

absl::Status Merger::Add(const Profile& profile) {
  if (!empty() && profile.sample_types != sum_.sample_types) {
    return absl::FailedPreconditionError(absl::StrCat("measures ", Describe(profile.sample_types),
                                                      ", but the others measure ",
                                                      Describe(sum_.sample_types)));
  }
  int64_t magnitude = magnitude_;
  for (const int64_t value : profile.values) magnitude += std::abs(value);
  int64_t timed_magnitude = timed_magnitude_;
  for (const TimedSample& timed : profile.timeline.samples) timed_magnitude += timed.estimate();
  if (magnitude >= kMaxTotal || timed_magnitude > kMaxTotal)
    return absl::OutOfRangeError("the values sum to more than 2^61");
  magnitude_ = magnitude;
  timed_magnitude_ = timed_magnitude;

  Source source(profile, *this);
  // pprof takes the first mapping for the main program.
  for (uint32_t i = 0; sum_.mappings.empty() && i < profile.mappings.size(); ++i) {
    const std::string& path = profile.strings[profile.mappings[i].path];
    if (!path.starts_with('[') && path.find(".so") == std::string::npos) source.ImportMapping(i);
  }
  // Times for only a part of the samples would make a chart or a span lie.
  const bool has_times = profile.timeline.has_times && (empty() || sum_.timeline.has_times);
  AddFigures(profile);
  std::vector<uint32_t> stack;
  for (const Sample& sample : profile.samples) {
    stack.clear();
    for (const uint32_t location : profile.Stack(sample)) {
      stack.push_back(source.ImportLocation(location));
    }
    Sample& sum = AddSample(stack, profile.Values(sample), source.ImportLabelSet(sample.label_set));
    profile.ForEachTimed(sample, [&](const TimedSample& timed) { sum_.AddTimed(sum, timed); });
  }
  if (has_times) {
    AddExtent(sum_.timeline, profile.timeline);
  } else {
    sum_.DropTimeline();
    sum_.timeline.notes = profile.timeline.notes;
  }
  return absl::OkStatus();
}

void Merger::AddFigures(const Profile& profile) {
  if (empty()) {
    sum_.sample_types = profile.sample_types;
    sum_.shown_type = profile.shown_type;
    sum_.period_type = profile.period_type;
    sum_.header = profile.header;
  } else if (sum_.header && profile.header) {
    format::Header& header = *sum_.header;
    const bool cpu_unknown = (header.real_cpu_ns == 0 && !sum_.samples.empty()) ||
                             (profile.header->real_cpu_ns == 0 && !profile.samples.empty());
    AddFacts(header, *profile.header);
    if (cpu_unknown) header.real_cpu_ns = 0;
  } else {
    sum_.header.reset();
  }
  for (const Interpreter& interpreter : profile.interpreters) {
    AddInterpreter(interpreter, sum_.interpreters);
  }
  sum_.period = std::max(sum_.period, profile.period);
  if (sum_.time_ns == 0 || (profile.time_ns != 0 && profile.time_ns < sum_.time_ns)) {
    sum_.time_ns = profile.time_ns;
  }
  sum_.duration_ns = std::min(sum_.duration_ns + profile.duration_ns, kMaxTotal);
}

Sample& Merger::AddSample(std::span<const uint32_t> stack, std::span<const int64_t> values,
                          uint32_t label_set) {
  const absl::string_view bytes(reinterpret_cast<const char*>(stack.data()), stack.size_bytes());
  for (uint64_t key = absl::HashOf(bytes, label_set);; ++key) {
    const auto [entry, is_new] = samples_.try_emplace(key, sum_.samples.size());
    if (is_new) {
      sum_.AddSample(stack, values, label_set);
      return sum_.samples.back();
    }
    Sample& known = sum_.samples[entry->second];
    if (known.label_set == label_set && std::ranges::equal(sum_.Stack(known), stack)) {
      for (size_t i = 0; i < values.size(); ++i) sum_.values[known.first_value + i] += values[i];
      return known;
    }
  }
}

Profile Merger::Take() { return std::exchange(*this, Merger()).sum_; }

Profile Compact(const Profile& profile) {
  Merger merger;
  merger.Add(profile).IgnoreError();  // The first cannot fail.
  return merger.Take();
}

}  // namespace profrt::tools
