// A profile in memory: pprof's model with dense indexes in place of ids. Every index in a Profile
// is valid, whatever the file held.
#ifndef PROFRT_TOOLS_PROFILE_PROFILE_H_
#define PROFRT_TOOLS_PROFILE_PROFILE_H_

#include <cstdint>
#include <deque>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/string_view.h"
#include "runtime/format/layout.h"
#include "tools/profile/timeline.h"

namespace profrt::tools {

inline constexpr uint32_t kNone = UINT32_MAX;

// What an address outside every binary is called when no perf-PID.map names it.
inline constexpr char kGeneratedCode[] = "[generated code]";

// Equal strings have equal ids. The empty string is 0.
using StringId = uint32_t;

class StringTable {
 public:
  StringTable() { Intern(""); }
  StringTable(StringTable&&) = default;
  StringTable& operator=(StringTable&&) = default;

  StringId Intern(std::string_view text);
  // kNone if the table does not hold `text`.
  StringId Find(std::string_view text) const;
  const std::string& operator[](StringId id) const { return strings_[id]; }
  size_t size() const { return strings_.size(); }

 private:
  std::deque<std::string> strings_;
  absl::flat_hash_map<absl::string_view, StringId> ids_;
};

struct ValueType {
  std::string type;
  std::string unit;
  bool operator==(const ValueType&) const = default;
};

struct Mapping {
  uint64_t start = 0;
  uint64_t limit = 0;
  uint64_t file_offset = 0;
  StringId path = 0;
  StringId build_id = 0;
  // Set by the symbolizer: why some of its functions have no name, and what would give them one.
  StringId hint = 0;
};

struct Function {
  StringId name = 0;
  StringId system_name = 0;  // As the linker knows it.
  StringId file = 0;
  uint32_t start_line = 0;

  bool operator==(const Function&) const = default;
  template <typename H>
  friend H AbslHashValue(H hash, const Function& f) {
    return H::combine(std::move(hash), f.name, f.system_name, f.file, f.start_line);
  }
};

struct Line {
  uint32_t function = 0;
  uint32_t number = 0;  // 0 if unknown.

  bool operator==(const Line&) const = default;
  template <typename H>
  friend H AbslHashValue(H hash, const Line& line) {
    return H::combine(std::move(hash), line.function, line.number);
  }
};

struct Location {
  uint32_t mapping = kNone;
  uint64_t address = 0;
  // Inlined functions first, the one that holds them last. Empty until symbolized.
  std::vector<Line> lines;

  bool operator==(const Location&) const = default;
  template <typename H>
  friend H AbslHashValue(H hash, const Location& location) {
    return H::combine(std::move(hash), location.mapping, location.address, location.lines);
  }
};

// A string if `text` is not 0, else a number.
struct Label {
  StringId key = 0;
  StringId text = 0;
  int64_t number = 0;
  StringId unit = 0;

  auto operator<=>(const Label&) const = default;
  template <typename H>
  friend H AbslHashValue(H hash, const Label& label) {
    return H::combine(std::move(hash), label.key, label.text, label.number, label.unit);
  }
};
using LabelSet = std::vector<Label>;

struct Sample {
  uint32_t first_frame = 0;  // In Profile::frames.
  uint32_t depth = 0;
  uint32_t first_value = 0;  // In Profile::values.
  uint32_t label_set = 0;
  uint32_t last_timed = kNone;  // In Timeline::samples.
};

// An interpreter that some process of the run had loaded.
struct Interpreter {
  format::Language language = {};
  std::string version;
  std::string module_path;  // The native frames in this binary are the interpreter's own.
  format::InterpreterStatus status = {};

  bool operator==(const Interpreter&) const = default;
};

// Adds it, unless it is there already or has a language or status that this release does not know.
void AddInterpreter(const Interpreter& interpreter, std::vector<Interpreter>& interpreters);

// Gives each distinct item one index in a vector.
template <typename Item>
class Interner {
 public:
  uint32_t Intern(const Item& item, std::vector<Item>& items) {
    const auto [entry, is_new] = indexes_.try_emplace(item, items.size());
    if (is_new) items.push_back(item);
    return entry->second;
  }

 private:
  absl::flat_hash_map<Item, uint32_t> indexes_;
};

struct Profile {
  std::span<const uint32_t> Stack(const Sample& sample) const {
    return std::span(frames).subspan(sample.first_frame, sample.depth);
  }
  std::span<const int64_t> Values(const Sample& sample) const {
    return std::span(values).subspan(sample.first_value, sample_types.size());
  }
  // The value that reports show: nanoseconds or bytes, for a profrt file.
  int64_t Value(const Sample& sample) const { return values[sample.first_value + shown_type]; }
  int64_t Total() const;
  // What shares are of: the total with signs ignored. A difference of two profiles has both signs.
  int64_t AbsoluteTotal() const;
  // When the profiled run began, which for a window is before `time_ns`. 0 if unknown.
  int64_t RunStartNs() const {
    if (timeline.has_times) return timeline.run_start_ns;
    return header ? ClampTime(header->start_time_ns) : time_ns;
  }

  // Names of the functions on a stack, leaf first, inlined ones included.
  std::vector<std::string> FunctionNames(const Sample& sample) const;

  // Null if there is no such label.
  const Label* FindLabel(uint32_t label_set, std::string_view key) const;
  // A number is given in decimal.
  std::string LabelText(const Label& label) const;
  // "" or 0 if there is no such label.
  std::string LabelText(const Sample& sample, std::string_view key) const;
  int64_t LabelNumber(const Sample& sample, std::string_view key) const;

  // `stack` holds indexes of locations, leaf first; `sample_values` has one per sample type.
  void AddSample(std::span<const uint32_t> stack, std::span<const int64_t> sample_values,
                 uint32_t label_set);

  // Visits the occasions on which `sample` was taken, in no order. They go wherever the sample
  // does, so whatever selects samples selects these too.
  template <typename Visit>
  void ForEachTimed(const Sample& sample, const Visit& visit) const {
    for (uint32_t i = sample.last_timed; i != kNone; i = timeline.samples[i].previous) {
      visit(timeline.samples[i]);
    }
  }
  void AddTimed(Sample& sample, TimedSample timed);
  // For a profile that goes where times are of no use, or whose values have changed their meaning.
  void DropTimeline();

  StringTable strings;
  std::vector<ValueType> sample_types;
  size_t shown_type = 0;
  ValueType period_type;
  int64_t period = 0;
  int64_t time_ns = 0;  // When it began, by CLOCK_REALTIME; 0 if unknown.
  int64_t duration_ns = 0;

  std::vector<Mapping> mappings;
  std::vector<Function> functions;
  std::vector<Location> locations;
  std::vector<LabelSet> label_sets;
  std::vector<Sample> samples;
  std::vector<uint32_t> frames;
  std::vector<int64_t> values;

  // The runtime's own figures, for the same span of time. Absent if another program wrote the file.
  std::optional<format::Header> header;
  std::vector<Interpreter> interpreters;
  Timeline timeline;
};

// Whether `key` is one of the labels that say which thread ran.
inline bool IsIdentityLabel(std::string_view key) {
  return key == "process" || key == "thread" || key == "pid" || key == "tid";
}

// The language whose functions lie in a mapping of this name, if any. Such locations come with
// their lines, and have no address.
std::optional<format::Language> LanguageOfMapping(std::string_view path);

// The marker that a function of this name is, if any.
std::optional<format::Marker> MarkerNamed(std::string_view name);

}  // namespace profrt::tools

#endif  // PROFRT_TOOLS_PROFILE_PROFILE_H_
