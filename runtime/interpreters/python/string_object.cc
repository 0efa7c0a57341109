#include "runtime/interpreters/python/string_object.h"

#include <algorithm>
#include <bit>

#include "runtime/base/hash.h"

namespace profrt::interpreters::python {
namespace {

// No more than this is kept of any text.
constexpr size_t kMaxLength = 1024;

bool HasBit(uint64_t word, unsigned bit) { return (word >> bit & 1) != 0; }

bool IsString(const Runtime& runtime, uintptr_t object) {
  if (!IsPlausiblePointer(object)) return false;
  const uintptr_t type = Load(object, runtime.layout.object_type);
  return type == runtime.string_type ||
         (IsPlausiblePointer(type) &&
          HasBit(Load(type, runtime.layout.type_flags), runtime.layout.string_type_bit));
}

}  // namespace

[[gnu::hot]] std::optional<String> String::At(const Runtime& runtime, uintptr_t object) {
  if (!IsString(runtime, object)) return std::nullopt;
  const Layout& layout = runtime.layout;
  const auto state = Load<uint32_t>(object, layout.string_state);
  const size_t width = state >> layout.string_kind_bit & 7;
  if (!std::has_single_bit(width)) return std::nullopt;
  const uintptr_t data =
      !HasBit(state, layout.string_compact_bit) ? Load(object, layout.string_data_pointer)
      : HasBit(state, layout.string_ascii_bit)  ? object + layout.string_ascii_data
                                                : object + layout.string_compact_data;
  return String(data, std::min(Load<size_t>(object, layout.string_length), kMaxLength), width);
}

[[gnu::hot]] uint64_t String::HashCharacters(const Runtime& runtime, uintptr_t object) {
  const std::optional<String> string = At(runtime, object);
  if (!string) return 0;
  return HashBytes(string->width_, {reinterpret_cast<const std::byte*>(string->data_),
                                    string->length_ * string->width_});
}

FixedText<4> String::Encode(size_t index) const {
  const uintptr_t at = data_ + index * width_;
  const uint32_t point = width_ == 1   ? Load<uint8_t>(at)
                         : width_ == 2 ? Load<uint16_t>(at)
                                       : Load<uint32_t>(at);
  FixedText<4> bytes;
  const auto put = [&](uint32_t byte) {
    const auto character = static_cast<char>(byte);
    bytes.Append({&character, 1});
  };
  // Python keeps a byte of a file's name that is not UTF-8 as a lone surrogate.
  if (point < 0x80 || (point >= 0xdc80 && point <= 0xdcff)) {
    put(point);
    return bytes;
  }
  unsigned following = point < 0x800 ? 1 : point < 0x10000 ? 2 : 3;
  put(0xff80U >> following | point >> (6 * following));
  while (following-- > 0) put(0x80 | (point >> (6 * following) & 0x3f));
  return bytes;
}

}  // namespace profrt::interpreters::python
