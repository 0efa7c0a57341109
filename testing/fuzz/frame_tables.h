// An .eh_frame_hdr and an .eh_frame that describe one function.
#ifndef PROFRT_TESTING_FUZZ_FRAME_TABLES_H_
#define PROFRT_TESTING_FUZZ_FRAME_TABLES_H_

#include <cstdint>
#include <initializer_list>
#include <vector>

#include "runtime/unwind/eh_frame.h"

namespace profrt::testing {

class FrameTables {
 public:
  static constexpr uint32_t kFunctionSize = 1 << 20;

  // `program` starts from the state at a function's entry: CFA rsp + 8, return address below it.
  explicit FrameTables(Bytes program) {
    constexpr uint8_t kRelative = encoding::kPcRelative | encoding::kS32;
    constexpr uint32_t kCommonSize = 22;
    Append({1, kRelative, encoding::kU32, encoding::kDataRelative | encoding::kS32});
    AppendWords({kIndexSize - 4, 1, kFunctionOffset, kIndexSize + kCommonSize});
    AppendWords({kCommonSize - 4, 0});
    Append({1, 'z', 'R', 0, 1, 0x78, kProgramCounter, 1, kRelative});
    Append({0x0c, kStackPointer, 8, 0x80 | kProgramCounter, 1});
    AppendWords({static_cast<uint32_t>(13 + program.size()), kCommonSize + 4});
    AppendWords({static_cast<uint32_t>(kFunctionOffset - bytes_.size()), kFunctionSize});
    Append({0});
    bytes_.insert(bytes_.end(), program.begin(), program.end());
    bytes_.shrink_to_fit();  // So that a sanitizer sees a read past the end.
  }

  UnwindTables tables() const {
    return {Bytes(bytes_).first(kIndexSize), Bytes(bytes_).subspan(kIndexSize)};
  }
  uintptr_t function() const {
    return reinterpret_cast<uintptr_t>(bytes_.data()) + kFunctionOffset;
  }
  std::span<uint8_t> bytes() { return bytes_; }

 private:
  static constexpr uint32_t kIndexSize = 20;
  static constexpr uint32_t kFunctionOffset = 1 << 16;

  void Append(std::initializer_list<uint8_t> bytes) {
    for (const uint8_t byte : bytes) bytes_.push_back(byte);
  }
  void AppendWords(std::initializer_list<uint32_t> words) {
    for (const uint32_t word : words) {
      for (int shift = 0; shift < 32; shift += 8) bytes_.push_back(word >> shift & 0xff);
    }
  }

  std::vector<uint8_t> bytes_;
};

}  // namespace profrt::testing

#endif  // PROFRT_TESTING_FUZZ_FRAME_TABLES_H_
