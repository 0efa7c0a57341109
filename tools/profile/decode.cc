#include "tools/profile/decode.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <protozero/pbf_reader.hpp>
#include <stdexcept>

#include "absl/strings/str_cat.h"
#include "tools/profile/facts.h"
#include "tools/profile/pprof_fields.h"
#include "tools/profile/timeline_codec.h"
#include "tools/profile/version1.h"

namespace profrt::tools {
namespace {

using protozero::data_view;
using protozero::pbf_reader;
using protozero::pbf_wire_type;

// protozero reports bad bytes by exception, so bad content takes the same way out.
class Malformed : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// A message's integer fields by number, which is all that most messages of a profile have.
using Integers = std::array<uint64_t, 8>;

template <typename OnBytes>
Integers ReadMessage(data_view bytes, const OnBytes& on_bytes) {
  Integers integers = {};
  for (pbf_reader in(bytes); in.next();) {
    const uint32_t number = in.tag();
    if (in.wire_type() == pbf_wire_type::length_delimited) {
      on_bytes(number, in.get_view());
    } else if (in.wire_type() == pbf_wire_type::varint && number < integers.size()) {
      integers[number] = in.get_uint64();
    } else {
      in.skip();
    }
  }
  return integers;
}

Integers ReadMessage(data_view bytes) {
  return ReadMessage(bytes, [](uint32_t, data_view) {});
}

// A repeated integer field may be packed or not.
template <typename OnInteger>
void ReadRepeated(pbf_reader& in, const OnInteger& on_integer) {
  if (in.wire_type() == pbf_wire_type::varint) return on_integer(in.get_uint64());
  if (in.wire_type() != pbf_wire_type::length_delimited) return in.skip();
  const data_view packed = in.get_view();
  const char* const end = packed.data() + packed.size();
  for (const char* next = packed.data(); next != end;) {
    on_integer(protozero::decode_varint(&next, end));
  }
}

// From the ids of one kind of record, which are usually small, to their positions.
class IdIndex {
 public:
  IdIndex(const char* kind, size_t count) : kind_(kind), small_(2 * count + 16, kNone) {}

  void Add(uint64_t id) {
    uint32_t& slot = id < small_.size() ? small_[id] : large_.try_emplace(id, kNone).first->second;
    if (id == 0 || slot != kNone)
      throw Malformed(absl::StrCat("bad or repeated ", kind_, " id ", id));
    slot = count_++;
  }

  uint32_t operator[](uint64_t id) const {
    if (id < small_.size() && small_[id] != kNone) return small_[id];
    const auto entry = large_.find(id);
    if (entry == large_.end()) throw Malformed(absl::StrCat(kind_, " ", id, " is missing"));
    return entry->second;
  }

 private:
  const char* kind_;
  uint32_t count_ = 0;
  std::vector<uint32_t> small_;
  absl::flat_hash_map<uint64_t, uint32_t> large_;
};

// Records may come in any order, so they are found first and read afterwards.
class Decoder {
 public:
  Profile Decode(std::string_view bytes, std::vector<uint32_t>* sample_offsets) && {
    FindRecords(bytes);
    ReadStrings();
    ReadTypes();
    const IdIndex locations = ReadLocations(ReadMappings(), ReadFunctions());
    profile_.samples.reserve(records_[field::kSample].size());
    for (const data_view sample : records_[field::kSample]) {
      if (ReadSample(sample, locations) && sample_offsets != nullptr) {
        sample_offsets->push_back(static_cast<uint32_t>(sample.data() - bytes.data()));
      }
    }
    return std::move(profile_);
  }

 private:
  void FindRecords(std::string_view bytes) {
    for (pbf_reader in(bytes.data(), bytes.size()); in.next();) {
      const uint32_t number = in.tag();
      const bool is_bytes = in.wire_type() == pbf_wire_type::length_delimited;
      if (is_bytes && number < records_.size()) {
        if (records_[number].size() == kMaxRecords) {
          throw Malformed(absl::StrCat("more than ", kMaxRecords, " records of one kind"));
        }
        records_[number].push_back(in.get_view());
      } else if (is_bytes && number == field::kVersion1Header) {
        ReadVersion1Header(in.get_view());
      } else if (is_bytes && number == field::kFacts) {
        profile_.header = DecodeFacts(in.get_bytes());
      } else if (is_bytes && number == field::kTimeline) {
        profile_.timeline = DecodeTimeline(in.get_bytes());
      } else if (is_bytes && number == field::kInterpreter) {
        ReadInterpreter(in.get_view());
      } else if (in.wire_type() == pbf_wire_type::varint && number < integers_.size()) {
        integers_[number] = in.get_int64();
      } else {
        in.skip();
      }
    }
  }

  void ReadVersion1Header(data_view bytes) {
    version1::Header header = {};
    if (bytes.size() != sizeof header) return;
    std::memcpy(&header, bytes.data(), sizeof header);
    if (header.magic == format::kMagic) profile_.header = version1::Upgrade(header);
  }

  void ReadInterpreter(data_view bytes) {
    Interpreter interpreter;
    const Integers in = ReadMessage(bytes, [&](uint32_t number, data_view text) {
      if (number == field::kInterpreterVersion) interpreter.version = text.to_string();
      if (number == field::kModulePath) interpreter.module_path = text.to_string();
    });
    interpreter.language = static_cast<format::Language>(in[field::kLanguage]);
    interpreter.status = static_cast<format::InterpreterStatus>(in[field::kStatus]);
    AddInterpreter(interpreter, profile_.interpreters);
  }

  void ReadStrings() {
    const std::vector<data_view>& strings = records_[field::kString];
    if (strings.empty() || !strings.front().empty()) throw Malformed("no string table");
    strings_.reserve(strings.size());
    for (const data_view text : strings) {
      strings_.push_back(profile_.strings.Intern({text.data(), text.size()}));
    }
  }

  StringId String(uint64_t index) const {
    if (index >= strings_.size()) throw Malformed(absl::StrCat("string ", index, " is missing"));
    return strings_[index];
  }

  ValueType ReadValueType(data_view bytes) const {
    const Integers in = ReadMessage(bytes);
    return {profile_.strings[String(in[field::kType])], profile_.strings[String(in[field::kUnit])]};
  }

  void ReadTypes() {
    constexpr size_t kMaxTypes = 256;
    const std::vector<data_view>& types = records_[field::kSampleType];
    if (types.empty()) throw Malformed("no sample type");
    if (types.size() > kMaxTypes)
      throw Malformed(absl::StrCat("over ", kMaxTypes, " sample types"));
    const std::string& preferred = profile_.strings[String(integers_[field::kDefaultSampleType])];
    profile_.shown_type = types.size() - 1;
    for (size_t i = 0; i < types.size(); ++i) {
      profile_.sample_types.push_back(ReadValueType(types[i]));
      if (!preferred.empty() && profile_.sample_types[i].type == preferred) profile_.shown_type = i;
    }
    for (const data_view type : records_[field::kPeriodType]) {
      profile_.period_type = ReadValueType(type);
    }
    profile_.period = integers_[field::kPeriod];
    profile_.time_ns = std::clamp<int64_t>(integers_[field::kTimeNanos], 0, kMaxTime);
    profile_.duration_ns = std::clamp<int64_t>(integers_[field::kDurationNanos], 0, kMaxTotal);
  }

  IdIndex ReadMappings() {
    IdIndex ids("mapping", records_[field::kMapping].size());
    for (const data_view bytes : records_[field::kMapping]) {
      const Integers in = ReadMessage(bytes);
      ids.Add(in[field::kId]);
      profile_.mappings.push_back({in[field::kStart], in[field::kLimit], in[field::kFileOffset],
                                   String(in[field::kPath]), String(in[field::kBuildId])});
    }
    return ids;
  }

  IdIndex ReadFunctions() {
    IdIndex ids("function", records_[field::kFunction].size());
    for (const data_view bytes : records_[field::kFunction]) {
      const Integers in = ReadMessage(bytes);
      ids.Add(in[field::kId]);
      const StringId name = String(in[field::kName]);
      const StringId system_name = String(in[field::kSystemName]);
      profile_.functions.push_back({name != 0 ? name : system_name, system_name,
                                    String(in[field::kFilename]),
                                    static_cast<uint32_t>(in[field::kStartLine])});
    }
    return ids;
  }

  IdIndex ReadLocations(const IdIndex& mappings, const IdIndex& functions) {
    IdIndex ids("location", records_[field::kLocation].size());
    profile_.locations.reserve(records_[field::kLocation].size());
    for (const data_view bytes : records_[field::kLocation]) {
      Location& location = profile_.locations.emplace_back();
      const Integers in = ReadMessage(bytes, [&](uint32_t number, data_view line_bytes) {
        if (number != field::kLine) return;
        const Integers line = ReadMessage(line_bytes);
        location.lines.push_back(
            {functions[line[field::kFunctionId]], static_cast<uint32_t>(line[field::kLineNumber])});
      });
      ids.Add(in[field::kId]);
      location.address = in[field::kAddress];
      if (in[field::kMappingId] != 0) location.mapping = mappings[in[field::kMappingId]];
      frames_at_.push_back(std::max<uint32_t>(location.lines.size(), 1));
    }
    return ids;
  }

  // Returns whether the sample was kept.
  bool ReadSample(data_view bytes, const IdIndex& locations) {
    stack_.clear();
    values_.clear();
    labels_.clear();
    size_t depth = 0;
    data_view timed;
    for (pbf_reader in(bytes); in.next();) {
      if (in.tag() == field::kLocationIds) {
        ReadRepeated(in, [&](uint64_t id) {
          stack_.push_back(locations[id]);
          depth += frames_at_[stack_.back()];
          if (depth > kMaxStackDepth) {
            throw Malformed(absl::StrCat("a stack is over ", kMaxStackDepth, " frames deep"));
          }
        });
      } else if (in.tag() == field::kValues) {
        ReadRepeated(in, [&](uint64_t value) { AddValue(static_cast<int64_t>(value)); });
      } else if (in.tag() == field::kLabel && in.wire_type() == pbf_wire_type::length_delimited) {
        AddLabel(ReadMessage(in.get_view()));
      } else if (in.tag() == field::kTimedSamples &&
                 in.wire_type() == pbf_wire_type::length_delimited) {
        timed = in.get_view();
      } else {
        in.skip();
      }
    }
    if (values_.size() != profile_.sample_types.size()) throw Malformed("a sample lacks values");
    if (std::all_of(values_.begin(), values_.end(), [](int64_t v) { return v == 0; })) return false;
    profile_.AddSample(stack_, values_, label_sets_.Intern(labels_, profile_.label_sets));
    if (profile_.timeline.has_times) {
      DecodeTimedSamples({timed.data(), timed.size()}, profile_, profile_.samples.back(),
                         timed_magnitude_);
    }
    return true;
  }

  void AddValue(int64_t value) {
    if (values_.size() == profile_.sample_types.size())
      throw Malformed("a sample has extra values");
    const int64_t room = kMaxTotal - magnitude_;
    if (value >= room || value <= -room) throw Malformed("its values sum to more than 2^61");
    magnitude_ += std::abs(value);
    values_.push_back(value);
  }

  void AddLabel(const Integers& in) {
    const Label label = {String(in[field::kLabelKey]), String(in[field::kLabelText]),
                         static_cast<int64_t>(in[field::kLabelNumber]),
                         String(in[field::kLabelUnit])};
    // An empty string and a zero with no unit look alike, and pprof drops both.
    if (label.text != 0 || label.number != 0 || label.unit != 0) labels_.push_back(label);
  }

  Profile profile_;
  std::array<std::vector<data_view>, field::kPeriodType + 1> records_;
  std::array<int64_t, field::kDefaultSampleType + 1> integers_ = {};
  std::vector<StringId> strings_;
  std::vector<uint32_t> frames_at_;  // By location.
  Interner<LabelSet> label_sets_;
  int64_t magnitude_ = 0;
  int64_t timed_magnitude_ = 0;

  // Of the sample being read.
  std::vector<uint32_t> stack_;
  std::vector<int64_t> values_;
  LabelSet labels_;
};

}  // namespace

absl::StatusOr<Profile> DecodePprof(std::string_view bytes, std::vector<uint32_t>* sample_offsets) {
  try {
    return Decoder().Decode(bytes, sample_offsets);
  } catch (const Malformed& error) {
    return absl::DataLossError(absl::StrCat("not a usable profile: ", error.what()));
  } catch (const protozero::end_of_buffer_exception&) {
    return absl::DataLossError("cut short or damaged: a record runs past its end");
  } catch (const protozero::exception&) {
    return absl::DataLossError("damaged, or not a pprof profile: not a valid protocol buffer");
  }
}

}  // namespace profrt::tools
