// Reads Ruby's objects. Any word may be given: what is not of the wanted type reads as nothing.
//
// Signal safety: every method may be called in a handler, under the guard.
#ifndef PROFRT_RUNTIME_INTERPRETERS_RUBY_HEAP_H_
#define PROFRT_RUNTIME_INTERPRETERS_RUBY_HEAP_H_

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <string_view>

#include "runtime/interpreters/language.h"
#include "runtime/interpreters/ruby/layout.h"

namespace profrt::interpreters::ruby {

struct Object {
  uintptr_t address = 0;
  uintptr_t flags = 0;  // With none, it is of no type.
};

class Heap {
 public:
  explicit Heap(const Layout& layout) : layout_(layout) {}

  const Layout& layout() const { return layout_; }

  // During a compaction, a reference may still lead to the place that its object has left.
  Object Find(uintptr_t value) const {
    const Object object = At(value);
    if (Is(object, layout_.moved_type)) [[unlikely]]
      return At(Load(value, layout_.moved_to));
    return object;
  }

  bool Is(Object object, uint32_t type) const { return (object.flags & layout_.type_mask) == type; }
  bool IsInternal(Object object, uint32_t type) const {
    return (object.flags & layout_.internal_type_mask) == type;
  }

  // Its bytes, which another thread's collector may move. A long one is cut.
  std::string_view Text(Object string) const {
    constexpr size_t kLongest = 1024;
    if (!Is(string, layout_.string_type)) return {};
    const bool is_apart = (string.flags & layout_.string_apart_flag) != 0;
    const uintptr_t bytes = is_apart ? Load(string.address, layout_.string_pointer)
                                     : string.address + layout_.string_inside;
    const size_t size = is_apart || layout_.string_size_mask == 0
                            ? Load<size_t>(string.address, layout_.string_size)
                            : Field(string.flags, layout_.string_size_mask);
    return {reinterpret_cast<const char*>(bytes), std::min(size, kLongest)};
  }
  std::string_view Text(uintptr_t value) const { return Text(Find(value)); }

  size_t Size(Object array) const {
    if (!Is(array, layout_.array_type)) return 0;
    return IsInside(array) ? Field(array.flags, layout_.array_size_mask)
                           : Load<size_t>(array.address, layout_.array_size);
  }

  Object Element(Object array, size_t index) const {
    if (index >= Size(array)) return {};
    const uintptr_t elements = IsInside(array) ? array.address + layout_.array_inside
                                               : Load(array.address, layout_.array_pointer);
    return Find(Load(elements, index * sizeof(uintptr_t)));
  }

  // The file that a body's paths name. The given one may be relative, and evaluated code has no
  // real one.
  std::string_view Path(uintptr_t value) const {
    const Object paths = Find(value);
    if (Is(paths, layout_.string_type)) return Text(paths);
    const std::string_view real = Text(Element(paths, layout_.real_path_index));
    return real.empty() ? Text(Element(paths, layout_.given_path_index)) : real;
  }

 private:
  static Object At(uintptr_t value) {
    return IsPlausiblePointer(value) ? Object{value, Load(value)} : Object{};
  }
  static size_t Field(uintptr_t flags, uint32_t mask) {
    return (flags & mask) >> std::countr_zero(mask);
  }
  bool IsInside(Object array) const { return (array.flags & layout_.array_inside_flag) != 0; }

  const Layout& layout_;
};

}  // namespace profrt::interpreters::ruby

#endif  // PROFRT_RUNTIME_INTERPRETERS_RUBY_HEAP_H_
