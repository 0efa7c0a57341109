// Reads DWARF's encodings from bytes that may be malformed. After a bad read, all give 0.
//
// Signal safety: every method may be called in a handler or a fresh child.
#ifndef PROFRT_RUNTIME_UNWIND_DWARF_READER_H_
#define PROFRT_RUNTIME_UNWIND_DWARF_READER_H_

#include <cstdint>
#include <cstring>
#include <span>

namespace profrt {

using Bytes = std::span<const uint8_t>;

// The DW_EH_PE values that toolchains use, from the Linux Standard Base.
namespace encoding {
inline constexpr uint8_t kAbsolute = 0x00;
inline constexpr uint8_t kUleb = 0x01;
inline constexpr uint8_t kU16 = 0x02;
inline constexpr uint8_t kU32 = 0x03;
inline constexpr uint8_t kU64 = 0x04;
inline constexpr uint8_t kSleb = 0x09;
inline constexpr uint8_t kS16 = 0x0a;
inline constexpr uint8_t kS32 = 0x0b;
inline constexpr uint8_t kS64 = 0x0c;
inline constexpr uint8_t kFormMask = 0x0f;
inline constexpr uint8_t kPcRelative = 0x10;
inline constexpr uint8_t kDataRelative = 0x30;
inline constexpr uint8_t kBaseMask = 0x70;
}  // namespace encoding

class DwarfReader {
 public:
  explicit DwarfReader(Bytes bytes) : rest_(bytes) {}

  // The part of `bytes` from `address` on; empty if it lies outside.
  static DwarfReader At(Bytes bytes, uintptr_t address) {
    const uintptr_t offset = address - reinterpret_cast<uintptr_t>(bytes.data());
    return DwarfReader(offset <= bytes.size() ? bytes.subspan(offset) : Bytes());
  }

  bool ok() const { return ok_; }
  Bytes rest() const { return rest_; }
  uintptr_t address() const { return reinterpret_cast<uintptr_t>(rest_.data()); }

  void Fail() {
    ok_ = false;
    rest_ = {};
  }

  Bytes Take(uint64_t size) {
    if (size > rest_.size()) {
      Fail();
      return {};
    }
    const Bytes taken = rest_.first(size);
    rest_ = rest_.subspan(size);
    return taken;
  }

  template <typename T>
  T Fixed() {
    T value = 0;
    if (const Bytes bytes = Take(sizeof value); !bytes.empty()) {
      std::memcpy(&value, bytes.data(), sizeof value);
    }
    return value;
  }

  uint64_t Uleb() { return Leb(false); }
  int64_t Sleb() { return static_cast<int64_t>(Leb(true)); }
  Bytes Block() { return Take(Uleb()); }

  uintptr_t Pointer(uint8_t how) {
    const uintptr_t here = address();
    const uint64_t value = Number(how & encoding::kFormMask);
    if ((how & encoding::kBaseMask) == encoding::kPcRelative) return here + value;
    if ((how & encoding::kBaseMask) != 0) Fail();
    return value;
  }

  uint64_t Number(uint8_t form) {
    switch (form) {
      case encoding::kAbsolute:
      case encoding::kU64:
      case encoding::kS64:
        return Fixed<uint64_t>();
      case encoding::kUleb:
        return Uleb();
      case encoding::kU16:
        return Fixed<uint16_t>();
      case encoding::kU32:
        return Fixed<uint32_t>();
      case encoding::kSleb:
        return Sleb();
      case encoding::kS16:
        return Fixed<int16_t>();
      case encoding::kS32:
        return Fixed<int32_t>();
      default:
        Fail();
        return 0;
    }
  }

 private:
  uint64_t Leb(bool is_signed) {
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64; shift += 7) {
      const auto byte = Fixed<uint8_t>();
      value |= uint64_t{byte & 0x7fU} << shift;
      if (byte >= 0x80) continue;
      const bool is_negative = is_signed && (byte & 0x40) != 0 && shift + 7 < 64;
      return is_negative ? value | ~uint64_t{0} << (shift + 7) : value;
    }
    Fail();
    return 0;
  }

  Bytes rest_;
  bool ok_ = true;
};

}  // namespace profrt

#endif  // PROFRT_RUNTIME_UNWIND_DWARF_READER_H_
