// The records of the file's current generation: strings, mappings, functions, locations and
// samples.
// Ids hold only within one generation. An id of 0 means that there was no room.
//
// Signal safety: everything here may be called in a handler or a fresh child.
#ifndef PROFRT_RUNTIME_STORE_GENERATION_H_
#define PROFRT_RUNTIME_STORE_GENERATION_H_

#include <cstdint>
#include <span>
#include <string_view>

#include "runtime/format/layout.h"
#include "runtime/store/record_table.h"

namespace profrt {

// An executable segment of an ELF file.
struct Mapping {
  std::string_view path;
  std::span<const uint8_t> build_id;
  uint64_t file_offset;
  uint64_t size;
};

// A function of an interpreted language. A builtin has no file.
struct SourceFunction {
  format::Language language;
  std::string_view name;
  std::string_view file;
  uint32_t first_line;
};

struct Label {
  uint32_t key;   // A string's id.
  uint32_t text;  // A string's id, or 0 for a number.
  uint32_t number;
};

inline constexpr size_t kMaxSampleLabels = 40;

class Generation {
 public:
  // `run_token` is the one read when the file was opened.
  Generation(uint8_t* file, const format::Layout& layout, uint64_t run_token);

  // Differs between generations and between files, for caches of ids.
  uint64_t salt() const { return salt_; }

  // A new record is refused if it would fill more than `percent` of its region.
  uint32_t InternString(std::string_view text, uint32_t percent) const;
  // `address` is an offset in the mapping's file. For generated code, `mapping_id` is 0 and it is
  // the address itself.
  uint32_t InternLocation(uint32_t mapping_id, uint64_t address, uint32_t percent) const;
  uint32_t InternMapping(const Mapping& mapping) const;
  // A location with function, file and line, in the mapping of the function's language.
  uint32_t InternSourceLine(const SourceFunction& function, uint32_t line, uint32_t percent) const;
  // Call well before a sample's stack is interned, which is then quicker if its leaf is new.
  void PrefetchRoom() const {
    Table(format::kLocations).PrefetchRoom(128);
    Table(format::kSamples).PrefetchRoom(256);
  }
  bool AreSamplesFullerThan(uint32_t percent) const {
    return Table(format::kSamples).IsFullerThan(percent);
  }
  // The id is for Count(). It is 0 if that of any location is.
  uint32_t InternSample(std::span<const uint32_t> locations, std::span<const Label> labels,
                        uint32_t percent) const;

  // False, with nothing counted, if `sample` is not one or its counters are full.
  [[nodiscard]] bool Count(uint32_t sample, uint64_t count, uint64_t amount) const;
  void CountOverflow(uint64_t count, uint64_t amount) const;
  uint32_t overflow_sample() const { return bank_.overflow_counters(); }

  // A writer that was stopped for long may find its bank reused.
  bool HasItsBank() const {
    auto& bank = *reinterpret_cast<format::BankHeader*>(file_ + bank_.whole.begin);
    return Shared(bank.generation) == number_;
  }

 private:
  RecordTable Table(format::Region region) const { return {file_, bank_, region, number_}; }
  uint32_t InternLanguage(format::Language language) const;
  uint32_t InternFunction(const SourceFunction& function, uint64_t hash, uint32_t percent) const;
  uint32_t AddSample(uint64_t hash, std::span<const uint32_t> locations,
                     std::span<const Label> labels, uint32_t percent) const;
  bool Add(uint32_t counters, uint64_t count, uint64_t amount) const;

  uint8_t* file_;
  const format::BankLayout& bank_;
  uint64_t number_;
  uint64_t salt_;
};

}  // namespace profrt

#endif  // PROFRT_RUNTIME_STORE_GENERATION_H_
