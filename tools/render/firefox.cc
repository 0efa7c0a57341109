#include "tools/render/firefox.h"

#include <algorithm>
#include <functional>
#include <map>
#include <tuple>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/str_cat.h"
#include "tools/base/text.h"
#include "tools/profile/frames.h"
#include "tools/profile/roles.h"
#include "tools/render/json.h"
#include "tools/render/named_stacks.h"
#include "tools/render/table.h"

namespace profrt::tools {
namespace {

constexpr double kNsPerMs = 1e6;

// The format's tables are objects with an array for each column.
template <typename Rows>
class TableWriter {
 public:
  TableWriter(Json& json, const Rows& rows) : json_(json), rows_(rows) {}

  // `cell` is a function of a row, or the value of every row.
  template <typename Cell>
  void Add(const char* key, const Cell& cell) const {
    json_.List(key, rows_, [&](const auto& row) {
      if constexpr (std::is_invocable_v<Cell, decltype(row)>) {
        json_.Value(std::invoke(cell, row));
      } else {
        json_.Value(cell);
      }
    });
  }
  // The same for a member in which `none` is to be written as null.
  template <typename Member>
  void AddOptional(const char* key, Member member, uint32_t none) const {
    json_.List(key, rows_, [&](const auto& row) {
      row.*member == none ? json_.Value(nullptr) : json_.Value(row.*member);
    });
  }

 private:
  Json& json_;
  const Rows& rows_;
};

template <typename Rows, typename Fill>
void WriteTable(Json& json, const char* key, const Rows& rows, const Fill& fill) {
  json.Field(key, [&] {
    json.Object([&] {
      json.Field("length", rows.size());
      fill(TableWriter<Rows>(json, rows));
    });
  });
}

void WriteEmptyTable(Json& json, const char* key, std::initializer_list<const char*> names) {
  WriteTable(json, key, std::vector<int>(), [&](const auto& columns) {
    for (const char* name : names) columns.Add(name, 0);
  });
}

// The tables that all threads share.
class Code {
 public:
  explicit Code(const Profile& profile) : profile_(profile), at_(profile.locations.size()) {}

  uint32_t StackOf(const Sample& sample) {
    uint32_t stack = kNone;
    const std::span<const uint32_t> locations = profile_.Stack(sample);
    for (size_t i = locations.size(); i-- > 0;) {
      for (const uint32_t frame : FramesAt(locations[i])) stack = Push(stack, frame);
    }
    return stack != kNone ? stack : Push(kNone, FrameOf({}, Function(), 0));
  }

  void Write(Json& json) const {
    json.Field("stringArray", [&] { json.Values(strings_); });
    WriteTable(json, "sources", sources_, [](const auto& columns) {
      columns.Add("uuid", nullptr);
      columns.Add("filename", std::identity());
    });
    WriteTable(json, "resourceTable", binaries_, [](const auto& columns) {
      constexpr int kLibrary = 1;
      columns.Add("name", std::identity());
      columns.Add("type", kLibrary);
      columns.Add("lib", nullptr);
      columns.Add("host", nullptr);
    });
    WriteTable(json, "funcTable", functions_, [](const auto& columns) {
      columns.Add("name", &FunctionRow::name);
      columns.Add("isJS", &FunctionRow::is_script);  // The viewer can show only those.
      columns.Add("relevantForJS", false);
      columns.Add("resource", [](const FunctionRow& row) { return static_cast<int>(row.binary); });
      columns.AddOptional("source", &FunctionRow::source, kNone);
      columns.AddOptional("lineNumber", &FunctionRow::first_line, 0);
      columns.Add("columnNumber", nullptr);
    });
    WriteTable(json, "frameTable", frames_, [&](const auto& columns) {
      columns.Add("func", &Line::function);
      columns.AddOptional("line", &Line::number, 0);
      columns.Add("category", [&](const Line& row) { return +functions_[row.function].is_script; });
      columns.Add("address", -1);
      for (const char* key : {"subcategory", "inlineDepth", "innerWindowID"}) columns.Add(key, 0);
      for (const char* key : {"nativeSymbol", "column"}) columns.Add(key, nullptr);
    });
    WriteTable(json, "stackTable", stacks_, [](const auto& columns) {
      columns.AddOptional("prefix", &StackRow::first, kNone);
      columns.Add("frame", &StackRow::second);
    });
    WriteEmptyTable(json, "nativeSymbols", {"libIndex", "address", "name", "functionSize"});
  }

 private:
  struct FunctionRow {
    uint32_t name;
    uint32_t binary;
    uint32_t source;
    uint32_t first_line;
    bool is_script;
  };
  using StackRow = std::pair<uint32_t, uint32_t>;  // Its caller's stack, and a frame.

  uint32_t Push(uint32_t stack, uint32_t frame) {
    return stack_ids_.Intern({stack, frame}, stacks_);
  }
  uint32_t Text(const std::string& text) { return string_ids_.Intern(text, strings_); }

  // Outermost first.
  const std::vector<uint32_t>& FramesAt(uint32_t index) {
    std::vector<uint32_t>& frames = at_[index];
    const Location& location = profile_.locations[index];
    while (frames.size() < location.lines.size()) {
      const Line& line = location.lines[location.lines.size() - 1 - frames.size()];
      frames.push_back(FrameOf(location, profile_.functions[line.function], line.number));
    }
    return frames;
  }

  uint32_t FrameOf(const Location& location, const Function& function, uint32_t line) {
    const auto [entry, is_new] = function_ids_.try_emplace(function.name, functions_.size());
    if (is_new) {
      const bool is_script = IsInterpreted(profile_, location);
      FunctionRow row = {Text(function.name == 0 ? kUnknown : profile_.strings[function.name]),
                         kNone, kNone, function.start_line, is_script};
      if (location.mapping != kNone && !is_script) {
        const std::string& path = profile_.strings[profile_.mappings[location.mapping].path];
        row.binary = binary_ids_.Intern(Text(FileName(path)), binaries_);
      }
      if (function.file != 0) {
        row.source = source_ids_.Intern(Text(profile_.strings[function.file]), sources_);
      }
      functions_.push_back(row);
    }
    return frame_ids_.Intern({entry->second, line}, frames_);
  }

  const Profile& profile_;
  std::vector<std::vector<uint32_t>> at_;  // By location.
  std::vector<std::string> strings_;
  std::vector<uint32_t> sources_;  // These two hold strings.
  std::vector<uint32_t> binaries_;
  std::vector<FunctionRow> functions_;
  std::vector<Line> frames_;
  std::vector<StackRow> stacks_;
  Interner<std::string> string_ids_;
  Interner<uint32_t> source_ids_;
  Interner<uint32_t> binary_ids_;
  absl::flat_hash_map<StringId, uint32_t> function_ids_;  // By name.
  Interner<Line> frame_ids_;
  Interner<StackRow> stack_ids_;
};

struct Event {
  double time_ms;  // Since the run began.
  uint32_t stack;
  double weight;
  double cpu_ns;
};

struct Track {
  int64_t pid = 0;
  int64_t tid = 0;
  std::string process;
  std::string thread;
  double weight = 0;
  double heaviest = 0;  // Of its samples. That one gives the names, which may change.
  std::vector<Event> events;
};

// Sorts a profile's samples into tracks.
class Tracks {
 public:
  Tracks(const Profile& profile, Code& code)
      : profile_(profile),
        roles_(profile),
        unit_(Unit::Named(profile.sample_types[profile.shown_type].unit)),
        scale_(is_time() ? unit_.factor / kNsPerMs : unit_.factor) {
    for (const Sample& sample : profile.samples) {
      if (profile.Value(sample) <= 0) continue;
      const uint32_t stack = code.StackOf(sample);
      profile.timeline.has_times ? AddTimed(sample, stack) : AddAtEnd(sample, stack);
    }
  }

  bool is_time() const { return unit_.base == "nanoseconds"; }
  const char* weight_type() const {
    return is_time() ? "tracing-ms" : unit_.base == "bytes" ? "bytes" : "samples";
  }

  // The busiest first.
  std::vector<Track> Take() {
    std::vector<Track> tracks;
    for (auto& [key, track] : tracks_) {
      std::ranges::stable_sort(track.events, {}, &Event::time_ms);
      // The viewer takes a sample's CPU time as used since the one before, so the first needs one.
      const Event first = track.events.front();
      track.events.insert(
          track.events.begin(),
          {std::max(first.time_ms - first.cpu_ns / kNsPerMs, 0.0), first.stack, 0, 0});
      tracks.push_back(std::move(track));
    }
    std::ranges::stable_sort(tracks, std::greater(), &Track::weight);
    if (tracks.empty()) tracks.emplace_back();  // The viewer refuses a profile with none.
    return tracks;
  }

 private:
  Track& TrackOf(const Sample& sample, int64_t pid, int64_t tid) {
    if (pid == 0) pid = profile_.LabelNumber(sample, "pid");
    if (tid == 0) tid = profile_.LabelNumber(sample, "tid");
    const uint32_t role = roles_.Of(sample.label_set);
    const std::string thread = profile_.LabelText(sample, "thread");
    Track& track = tracks_[{pid, tid, pid == 0 ? role : 0, tid == 0 ? thread : ""}];
    if (const auto value = static_cast<double>(profile_.Value(sample)); value > track.heaviest) {
      track = {pid, tid, roles_.Name(role), thread, track.weight, value, std::move(track.events)};
    }
    return track;
  }

  void Add(Track& track, const Sample& sample, Event event) const {
    if (is_time() && !IsBlocked(profile_, sample.label_set)) event.cpu_ns = event.weight * kNsPerMs;
    track.weight += event.weight;
    track.events.push_back(event);
  }

  void AddTimed(const Sample& sample, uint32_t stack) {
    const Timeline& timeline = profile_.timeline;
    // Times come with amounts of the last sample type, which may not be the one that is shown.
    const double scale = scale_ * static_cast<double>(profile_.Value(sample)) /
                         static_cast<double>(std::max<int64_t>(profile_.Values(sample).back(), 1));
    // A long wait is cut up, so that a selection in the viewer gets its part of it.
    const int64_t piece_ns = std::max<int64_t>(timeline.extent.length_ns() / 200, 10'000'000);
    profile_.ForEachTimed(sample, [&](const TimedSample& timed) {
      Track& track = TrackOf(sample, timed.pid, timed.tid);
      const Span when = timed.when.Within(timeline.extent);
      const int64_t pieces = when.length_ns() / piece_ns + 1;
      for (int64_t left = 0; left < pieces; ++left) {
        const int64_t time_ns = when.end_ns - 1 - when.length_ns() / pieces * left;
        Add(track, sample,
            {static_cast<double>(time_ns - timeline.run_start_ns) / kNsPerMs, stack,
             static_cast<double>(timed.estimate()) * scale / static_cast<double>(pieces), 0});
      }
    });
  }

  void AddAtEnd(const Sample& sample, uint32_t stack) {
    Track& track = TrackOf(sample, 0, 0);
    const double weight = static_cast<double>(profile_.Value(sample)) * scale_;
    const double time_ms = is_time() ? track.weight : static_cast<double>(track.events.size());
    Add(track, sample, {time_ms, stack, weight, 0});
  }

  const Profile& profile_;
  Roles roles_;
  Unit unit_;
  double scale_;
  // By pid and tid, or where those are lost by role and thread name.
  std::map<std::tuple<int64_t, int64_t, uint32_t, std::string>, Track> tracks_;
};

void WriteMeta(Json& json, const Profile& profile, const std::string& title) {
  const Timeline& timeline = profile.timeline;
  const bool has_period = profile.period_type.unit == "nanoseconds" && profile.period > 0;
  json.Field("version", 32);
  json.Field("preprocessedProfileVersion", 60);
  json.Field("product", title);
  json.Field("importedFrom", "profrt");
  json.Field("interval", has_period ? static_cast<double>(profile.period) / kNsPerMs : 1.0);
  json.Field("startTime", static_cast<double>(profile.RunStartNs()) / kNsPerMs);
  if (timeline.has_times) {
    for (const auto& [key, time_ns] : {std::pair("profilingStartTime", timeline.extent.begin_ns),
                                       std::pair("profilingEndTime", timeline.extent.end_ns)}) {
      json.Field(key, static_cast<double>(time_ns - timeline.run_start_ns) / kNsPerMs);
    }
  }
  json.Field("processType", 0);
  json.Field("stackwalk", 1);
  for (const char* key : {"symbolicated", "symbolicationNotSupported", "sourceCodeIsNotOnSearchfox",
                          "keepProfileThreadOrder"}) {
    json.Field(key, true);
  }
  json.Field("markerSchema", [&] { json.Array([] {}); });
  json.Field("sampleUnits", [&] {
    json.Object([&] {
      json.Field("time", "ms");
      json.Field("eventDelay", "ms");
      json.Field("threadCPUDelta", "ns");
    });
  });
  // The viewer takes the grey one for its default.
  constexpr std::array kCategories = {std::pair("Native", "grey"), std::pair("Script", "yellow")};
  json.Objects("categories", kCategories, [&](const auto& category) {
    json.Field("name", category.first);
    json.Field("color", category.second);
    json.Field("subcategories", [&] { json.Values(std::array{"Other"}); });
  });
}

// `tid` is unique in the file.
void WriteTrack(Json& json, const Track& track, const std::string& tid, const char* weight_type) {
  const std::string process = track.process.empty() ? kUnknown : track.process;
  json.Field("name", track.thread.empty() ? process : track.thread);
  json.Field("processName", process);
  json.Field("processType", "default");
  json.Field("pid", track.pid != 0 ? absl::StrCat(track.pid) : process);
  tid == absl::StrCat(track.tid) ? json.Field("tid", track.tid) : json.Field("tid", tid);
  json.Field("isMainThread", track.pid != 0 && track.tid == track.pid);
  for (const char* key : {"processStartupTime", "registerTime"}) json.Field(key, 0);
  for (const char* key : {"processShutdownTime", "unregisterTime"}) json.Field(key, nullptr);
  json.Field("pausedRanges", [&] { json.Array([] {}); });
  WriteEmptyTable(json, "markers", {"data", "name", "startTime", "endTime", "phase", "category"});
  WriteTable(json, "samples", track.events, [&](const auto& columns) {
    json.Field("weightType", weight_type);
    columns.Add("time", &Event::time_ms);
    columns.Add("stack", &Event::stack);
    columns.Add("weight", &Event::weight);
    columns.Add("threadCPUDelta", &Event::cpu_ns);
  });
}

}  // namespace

std::string ExportFirefox(const Profile& profile, const std::string& title) {
  Code code(profile);
  Tracks tracks(profile, code);
  absl::flat_hash_set<int64_t> tids = {0};
  size_t others = 0;
  Json json;
  json.Object([&] {
    json.Field("meta", [&] { json.Object([&] { WriteMeta(json, profile, title); }); });
    json.Field("libs", [&] { json.Array([] {}); });
    json.Field("shared", [&] { json.Object([&] { code.Write(json); }); });
    json.Objects("threads", tracks.Take(), [&](const Track& track) {
      const bool is_new = tids.insert(track.tid).second;
      WriteTrack(json, track,
                 is_new ? absl::StrCat(track.tid) : absl::StrCat(track.tid, ".", ++others),
                 tracks.weight_type());
    });
  });
  return json.Text();
}

}  // namespace profrt::tools
