#include "runtime/store/generation.h"

#include <algorithm>
#include <array>

#include "runtime/base/hash.h"
#include "runtime/base/text.h"
#include "runtime/format/blank.h"
#include "runtime/format/thresholds.h"
#include "runtime/format/wire.h"

namespace profrt {
namespace {

using format::Encoder;
namespace field = format::field;

constexpr size_t kMaxStringSize = 4096;
constexpr size_t kMaxBuildIdSize = 64;
constexpr size_t kMaxVarint32 = 5;

// Keep the hashes of different kinds of record in one region apart.
enum HashSeed : uint64_t { kPathSeed, kBuildIdSeed, kLanguageSeed, kFunctionSeed };

// Made up, and apart from every other mapping's.
uint64_t AddressIn(uint32_t mapping_id, uint64_t file_offset) {
  return (uint64_t{mapping_id} << 36) + file_offset;
}

[[gnu::hot]] bool AddToCounter(uint64_t& counter, uint64_t amount) {
  uint64_t word = Shared(counter).load(std::memory_order_relaxed);
  for (int attempt = 0; attempt < kMaxAttempts; ++attempt) {
    const uint64_t sum = format::UnpadVarint(word) + amount;
    if (sum > format::kMaxCounter) break;
    if (Shared(counter).compare_exchange_strong(word, format::CounterWord(sum))) return true;
  }
  return false;
}

// Adds a record whose field, at most kMaxSize bytes, `encode(encoder, id)` writes.
template <uint32_t kMaxSize, typename Encode>
uint32_t AddNumbered(const RecordTable& table, uint64_t hash, uint32_t first_id, uint32_t percent,
                     const Encode& encode) {
  const std::optional<RecordTable::Claim> claim = table.Allocate(kMaxSize, percent);
  if (!claim) return 0;
  const uint32_t id = first_id + claim->ordinal;
  // Honest ids have at most four bytes, but a scribbled file can give longer ones.
  std::array<uint8_t, 2 * kMaxSize> buffer;
  Encoder out(buffer.data());
  encode(out, id);
  if (out.bytes().size() > kMaxSize) return 0;
  return table.Publish(*claim, hash, id, out.bytes());
}

// Apart from its caller, whose usual path then needs none of this stack.
[[gnu::noinline]] uint32_t AddString(const RecordTable& table, uint64_t hash, std::string_view text,
                                     uint32_t percent) {
  if (table.IsFullerThan(percent)) return 0;
  // protobuf's own parser refuses a string that is not UTF-8.
  std::array<char, kMaxStringSize> escaped;
  std::array<uint8_t, kMaxStringSize + 1 + kMaxVarint32> buffer;
  Encoder out(buffer.data());
  out.String(EscapeText(text, Controls::kKeep, escaped));
  const std::optional<RecordTable::Claim> claim =
      table.Allocate(static_cast<uint32_t>(out.bytes().size()), percent);
  if (!claim) return 0;
  return table.Publish(*claim, hash, format::kFirstStringId + claim->ordinal, out.bytes());
}

}  // namespace

[[gnu::hot]] Generation::Generation(uint8_t* file, const format::Layout& layout, uint64_t run_token)
    : file_(file),
      bank_(layout.banks[layout.SelectedBank(
          Shared(*reinterpret_cast<uint64_t*>(file + layout.selector)))]),
      number_(Shared(reinterpret_cast<format::BankHeader*>(file + bank_.whole.begin)->generation)),
      salt_(Mix(run_token, number_)) {}

uint32_t Generation::InternString(std::string_view text, uint32_t percent) const {
  const RecordTable table = Table(format::kStrings);
  const uint64_t hash = HashText(0, text);
  if (const std::optional<uint32_t> id = table.Find(hash)) return *id;
  return AddString(table, hash, text, percent);
}

uint32_t Generation::InternMapping(const Mapping& mapping) const {
  const RecordTable table = Table(format::kMappings);
  const uint64_t identity = mapping.build_id.empty()
                                ? HashText(kPathSeed, mapping.path)
                                : HashBytes(kBuildIdSeed, std::as_bytes(mapping.build_id));
  const uint64_t hash = Mix(Mix(identity, mapping.file_offset), mapping.size);
  if (const std::optional<uint32_t> id = table.Find(hash)) return *id;

  FixedText<2 * kMaxBuildIdSize> hex;
  for (const uint8_t byte : mapping.build_id) hex.AppendNumber(byte, 16, 2);
  const uint32_t path = InternString(mapping.path, format::room_for::kAnything);
  const uint32_t build_id = hex.empty() ? 0 : InternString(hex.view(), format::room_for::kAnything);
  if (path == 0 || (build_id == 0 && !hex.empty())) return 0;
  const uint32_t added =
      AddNumbered<60>(table, hash, 1, format::room_for::kAnything, [&](Encoder& out, uint32_t id) {
        out.Message(field::kMapping, [&] {
          out.Integer(field::kId, id);
          out.Integer(field::kStart, AddressIn(id, mapping.file_offset));
          out.Integer(field::kLimit, AddressIn(id, mapping.file_offset) + mapping.size);
          out.Integer(field::kFileOffset, mapping.file_offset);
          out.Integer(field::kPath, path);
          out.Integer(field::kBuildId, build_id);
        });
      });
  if (added != 0) ++Shared(reinterpret_cast<format::Header*>(file_)->mappings);
  return added;
}

[[gnu::hot]] uint32_t Generation::InternLocation(uint32_t mapping_id, uint64_t address,
                                                 uint32_t percent) const {
  address = AddressIn(mapping_id, address);
  const RecordTable table = Table(format::kLocations);
  const uint64_t hash = Mix(Mix(0, mapping_id), address);
  if (const std::optional<uint32_t> id = table.Find(hash)) return *id;
  return AddNumbered<28>(table, hash, format::kFirstLocationId, percent,
                         [&](Encoder& out, uint32_t id) {
                           out.Message(field::kLocation, [&] {
                             out.Integer(field::kId, id);
                             out.Integer(field::kMappingId, mapping_id);
                             out.Integer(field::kAddress, address);
                           });
                         });
}

uint32_t Generation::InternLanguage(format::Language language) const {
  const RecordTable table = Table(format::kMappings);
  const std::string_view name = format::kLanguageMappings[static_cast<size_t>(language)];
  const uint64_t hash = HashText(kLanguageSeed, name);
  if (const std::optional<uint32_t> id = table.Find(hash)) return *id;
  const uint32_t path = InternString(name, format::room_for::kAnything);
  if (path == 0) return 0;
  return AddNumbered<28>(
      table, hash, 1, format::room_for::kAnything, [&](Encoder& out, uint32_t id) {
        out.Message(field::kMapping, [&] {
          out.Integer(field::kId, id);
          out.Integer(field::kPath, path);
          // These keep pprof from looking for a binary.
          for (const uint32_t flag : {field::kHasFunctions, field::kHasFilenames,
                                      field::kHasLineNumbers, field::kHasInlineFrames}) {
            out.Integer(flag, 1);
          }
        });
      });
}

uint32_t Generation::InternFunction(const SourceFunction& function, uint64_t hash,
                                    uint32_t percent) const {
  const RecordTable table = Table(format::kMappings);
  if (const std::optional<uint32_t> id = table.Find(hash)) return *id;
  percent = std::min(percent, format::room_for::kFunction);
  if (table.IsFullerThan(percent)) return 0;
  const uint32_t name = InternString(function.name, percent);
  const uint32_t file = function.file.empty() ? 0 : InternString(function.file, percent);
  if (name == 0 || (file == 0 && !function.file.empty())) return 0;
  return AddNumbered<28>(table, hash, format::kFirstLocationId, percent,
                         [&](Encoder& out, uint32_t id) {
                           out.Message(field::kFunction, [&] {
                             out.Integer(field::kId, id);
                             out.Integer(field::kName, name);
                             out.Integer(field::kFilename, file);
                             out.Integer(field::kStartLine, function.first_line);
                           });
                         });
}

uint32_t Generation::InternSourceLine(const SourceFunction& function, uint32_t line,
                                      uint32_t percent) const {
  const uint64_t seed =
      Mix(Mix(kFunctionSeed, static_cast<uint64_t>(function.language) << 32), function.first_line);
  const uint64_t function_hash = HashText(HashText(seed, function.name), function.file);
  const RecordTable table = Table(format::kLocations);
  const uint64_t hash = Mix(function_hash, line);
  if (const std::optional<uint32_t> id = table.Find(hash)) return *id;
  if (table.IsFullerThan(percent)) return 0;
  const uint32_t mapping_id = InternLanguage(function.language);
  const uint32_t function_id = InternFunction(function, function_hash, percent);
  if (mapping_id == 0 || function_id == 0) return 0;
  return AddNumbered<28>(table, hash, format::kFirstLocationId, percent,
                         [&](Encoder& out, uint32_t id) {
                           out.Message(field::kLocation, [&] {
                             out.Integer(field::kId, id);
                             out.Integer(field::kMappingId, mapping_id);
                             out.Message(field::kLine, [&] {
                               out.Integer(field::kFunctionId, function_id);
                               out.Integer(field::kLineNumber, line);
                             });
                           });
                         });
}

[[gnu::hot]] uint32_t Generation::InternSample(std::span<const uint32_t> locations,
                                               std::span<const Label> labels,
                                               uint32_t percent) const {
  const uint64_t hash = HashBytes(HashBytes(0, std::as_bytes(locations)), std::as_bytes(labels));
  if (const std::optional<uint32_t> id = Table(format::kSamples).Find(hash)) return *id;
  return AddSample(hash, locations, labels, percent);
}

[[gnu::hot]] uint32_t Generation::AddSample(uint64_t hash, std::span<const uint32_t> locations,
                                            std::span<const Label> labels, uint32_t percent) const {
  const RecordTable table = Table(format::kSamples);
  if (table.IsFullerThan(percent) || std::ranges::count(locations, 0) != 0) return 0;
  constexpr size_t kMaxLabelSize = 3 + 2 * (1 + kMaxVarint32);
  // 6 KiB at most. Always taking that much would cost each thread another page of stack.
  Encoder out(static_cast<uint8_t*>(
      __builtin_alloca(locations.size() * kMaxVarint32 + labels.size() * kMaxLabelSize + 32)));
  out.Message(field::kSample, [&] {
    out.Message(field::kLocationIds, [&] { out.Varints(locations); });
    for (const Label& label : labels) {
      out.Message(field::kLabel, [&] {
        out.Integer(field::kLabelKey, label.key);
        if (label.text != 0) {
          out.Integer(field::kLabelText, label.text);
        } else {
          out.Integer(field::kLabelNumber, label.number);
        }
      });
    }
    out.Counters();
  });
  const std::optional<RecordTable::Claim> claim =
      table.Allocate(static_cast<uint32_t>(out.bytes().size()), percent);
  if (!claim) return 0;
  const uint32_t counters = claim->offset + claim->size - uint32_t{sizeof(format::Counters)};
  return table.Publish(*claim, hash, counters, out.bytes());
}

bool Generation::Add(uint32_t counters, uint64_t count, uint64_t amount) const {
  auto& values = *reinterpret_cast<format::Counters*>(file_ + counters);
  // The amount fills first.
  if (!AddToCounter(values.amount, amount)) return false;
  AddToCounter(values.count, count);
  return true;
}

[[gnu::hot]] bool Generation::Count(uint32_t sample, uint64_t count, uint64_t amount) const {
  const format::Extent samples = bank_.regions[format::kSamples];
  return HasItsBank() && sample % format::kWordSize == 0 &&
         sample - samples.begin <= samples.size() - sizeof(format::Counters) &&
         Add(sample, count, amount);
}

void Generation::CountOverflow(uint64_t count, uint64_t amount) const {
  Shared(*reinterpret_cast<uint64_t*>(file_ + bank_.overflow)) = format::kOverflowShownWord;
  Add(bank_.overflow_counters(), count, amount);
}

}  // namespace profrt
