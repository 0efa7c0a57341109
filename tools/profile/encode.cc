#include "tools/profile/encode.h"

#include <initializer_list>
#include <protozero/pbf_writer.hpp>

#include "tools/base/text.h"
#include "tools/profile/facts.h"
#include "tools/profile/gzip.h"
#include "tools/profile/merge.h"
#include "tools/profile/pprof_fields.h"
#include "tools/profile/timeline_codec.h"

namespace profrt::tools {
namespace {

using protozero::pbf_writer;
using Integers = std::initializer_list<std::pair<uint32_t, uint64_t>>;

void AddIntegers(pbf_writer& out, Integers integers) {
  for (const auto& [number, value] : integers) {
    if (value != 0) out.add_uint64(number, value);
  }
}

void AddMessage(pbf_writer& out, uint32_t number, Integers integers) {
  // Through a buffer, since a nested writer would drop a message with no fields.
  std::string bytes;
  pbf_writer message(bytes);
  AddIntegers(message, integers);
  out.add_message(number, bytes);
}

// Ids count from 1, and 0 is none.
uint32_t Id(uint32_t index) { return index + 1; }

void AddSamples(const Profile& profile, pbf_writer& out) {
  std::vector<std::string> labels(profile.label_sets.size());
  for (size_t i = 0; i < labels.size(); ++i) {
    pbf_writer set(labels[i]);
    for (const Label& label : profile.label_sets[i]) {
      AddMessage(set, field::kLabel,
                 {{field::kLabelKey, label.key},
                  {field::kLabelText, label.text},
                  {field::kLabelNumber, label.number},
                  {field::kLabelUnit, label.unit}});
    }
  }
  std::string bytes;
  for (const Sample& sample : profile.samples) {
    bytes.clear();
    pbf_writer message(bytes);
    {
      protozero::packed_field_uint32 ids(message, field::kLocationIds);
      for (const uint32_t location : profile.Stack(sample)) ids.add_element(Id(location));
    }
    const std::span<const int64_t> values = profile.Values(sample);
    message.add_packed_int64(field::kValues, values.begin(), values.end());
    if (sample.last_timed != kNone) {
      message.add_bytes(field::kTimedSamples, EncodeTimedSamples(profile, sample));
    }
    out.add_bytes_vectored(field::kSample, bytes, labels[sample.label_set]);
  }
}

void AddMappings(const Profile& profile, pbf_writer& out) {
  // These flags keep pprof from looking for the binary.
  std::vector<bool> named(profile.mappings.size(), true);
  std::vector<bool> has_lines(profile.mappings.size(), false);
  for (const Location& location : profile.locations) {
    if (location.mapping == kNone) continue;
    if (location.lines.empty()) {
      named[location.mapping] = false;
    } else if (location.lines.front().number != 0) {
      has_lines[location.mapping] = true;
    }
  }
  for (uint32_t i = 0; i < profile.mappings.size(); ++i) {
    const Mapping& mapping = profile.mappings[i];
    const uint64_t lines = named[i] && has_lines[i] ? 1 : 0;
    AddMessage(out, field::kMapping,
               {{field::kId, Id(i)},
                {field::kStart, mapping.start},
                {field::kLimit, mapping.limit},
                {field::kFileOffset, mapping.file_offset},
                {field::kPath, mapping.path},
                {field::kBuildId, mapping.build_id},
                {field::kHasFunctions, named[i] ? 1 : 0},
                {field::kHasFilenames, lines},
                {field::kHasLineNumbers, lines},
                {field::kHasInlineFrames, lines}});
  }
}

void AddLocations(const Profile& profile, pbf_writer& out) {
  for (uint32_t i = 0; i < profile.locations.size(); ++i) {
    const Location& location = profile.locations[i];
    pbf_writer message(out, field::kLocation);
    AddIntegers(message, {{field::kId, Id(i)},
                          {field::kMappingId, Id(location.mapping)},
                          {field::kAddress, location.address}});
    for (const Line& line : location.lines) {
      AddMessage(message, field::kLine,
                 {{field::kFunctionId, Id(line.function)}, {field::kLineNumber, line.number}});
    }
  }
}

void AddFunctions(const Profile& profile, pbf_writer& out) {
  for (uint32_t i = 0; i < profile.functions.size(); ++i) {
    const Function& function = profile.functions[i];
    AddMessage(out, field::kFunction,
               {{field::kId, Id(i)},
                {field::kName, function.name},
                {field::kSystemName, function.system_name},
                {field::kFilename, function.file},
                {field::kStartLine, function.start_line}});
  }
}

void AddInterpreters(const Profile& profile, pbf_writer& out) {
  for (const Interpreter& interpreter : profile.interpreters) {
    pbf_writer message(out, field::kInterpreter);
    message.add_uint32(field::kLanguage, static_cast<uint32_t>(interpreter.language));
    message.add_uint32(field::kStatus, static_cast<uint32_t>(interpreter.status));
    message.add_bytes(field::kInterpreterVersion, interpreter.version);
    message.add_bytes(field::kModulePath, interpreter.module_path);
  }
}

}  // namespace

std::string EncodePprof(const Profile& profile) {
  std::string bytes;
  pbf_writer out(bytes);
  for (StringId id = 0; id < profile.strings.size(); ++id) {
    out.add_string(field::kString, ValidUtf8(profile.strings[id]));
  }
  size_t string_count = profile.strings.size();
  const auto add_string = [&](const std::string& text) {
    out.add_string(field::kString, ValidUtf8(text));
    return string_count++;
  };
  const auto add_type = [&](uint32_t number, const ValueType& type) {
    AddMessage(out, number,
               {{field::kType, add_string(type.type)}, {field::kUnit, add_string(type.unit)}});
  };
  for (const ValueType& type : profile.sample_types) add_type(field::kSampleType, type);
  add_type(field::kPeriodType, profile.period_type);
  if (profile.shown_type + 1 != profile.sample_types.size()) {
    out.add_uint64(field::kDefaultSampleType,
                   add_string(profile.sample_types[profile.shown_type].type));
  }
  AddIntegers(out, {{field::kPeriod, profile.period},
                    {field::kTimeNanos, profile.time_ns},
                    {field::kDurationNanos, profile.duration_ns}});
  AddSamples(profile, out);
  AddMappings(profile, out);
  AddLocations(profile, out);
  AddFunctions(profile, out);
  if (profile.header) out.add_bytes(field::kFacts, EncodeFacts(*profile.header));
  AddInterpreters(profile, out);
  if (profile.timeline.has_times) out.add_bytes(field::kTimeline, EncodeTimeline(profile.timeline));
  return bytes;
}

std::string ExportPprof(const Profile& profile) { return Gzip(EncodePprof(Compact(profile))); }

}  // namespace profrt::tools
