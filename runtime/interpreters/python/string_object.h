// Reads a str, which holds one, two or four bytes for each character.
//
// Signal safety: may be called in a handler, under the guard.
#ifndef PROFRT_RUNTIME_INTERPRETERS_PYTHON_STRING_OBJECT_H_
#define PROFRT_RUNTIME_INTERPRETERS_PYTHON_STRING_OBJECT_H_

#include <cstddef>
#include <cstdint>
#include <optional>

#include "runtime/base/text.h"
#include "runtime/interpreters/python/runtime.h"

namespace profrt::interpreters::python {

// What a str or a bytes object holds until its hash is first needed.
inline constexpr uint64_t kNotHashed = ~uint64_t{0};

class String {
 public:
  // Empty if `object` is not one.
  static std::optional<String> At(const Runtime& runtime, uintptr_t object);

  // Of the content of `object`, which is not checked if it carries a hash already, as most do.
  static uint64_t Hash(const Runtime& runtime, uintptr_t object) {
    const uint64_t hash = Load(object, runtime.layout.string_hash);
    return hash != kNotHashed ? hash : HashCharacters(runtime, object);
  }

  // As UTF-8, up to the last whole character that fits.
  template <size_t kCapacity>
  void AppendTo(FixedText<kCapacity>& text) const {
    for (size_t i = 0; i < length_; ++i) {
      const FixedText<4> bytes = Encode(i);
      if (text.view().size() + bytes.view().size() > kCapacity) return;
      text.Append(bytes.view());
    }
  }

 private:
  String(uintptr_t data, size_t length, size_t width)
      : data_(data), length_(length), width_(width) {}

  static uint64_t HashCharacters(const Runtime& runtime, uintptr_t object);
  FixedText<4> Encode(size_t index) const;

  uintptr_t data_;
  size_t length_;
  size_t width_;
};

}  // namespace profrt::interpreters::python

#endif  // PROFRT_RUNTIME_INTERPRETERS_PYTHON_STRING_OBJECT_H_
