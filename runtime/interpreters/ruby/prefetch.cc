#include "runtime/interpreters/ruby/prefetch.h"

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

#include "runtime/interpreters/language.h"

namespace profrt::interpreters::ruby {
namespace {

constexpr size_t kMaxPrefetched = 128;
constexpr size_t kCacheLine = 64;

struct Leads {
  uintptr_t code;  // Then its body, and 0 if it has none.
  uintptr_t method;
};

[[gnu::always_inline]] inline void PrefetchText(std::string_view text) {
  const auto begin = reinterpret_cast<uintptr_t>(text.data());
  Prefetch(begin);
  Prefetch(begin + text.size());
}

}  // namespace

[[gnu::hot, gnu::flatten]] void PrefetchFrames(const Heap& heap, AddressRange frames) {
  const Layout& layout = heap.layout();
  std::array<Leads, kMaxPrefetched> room;
  size_t count = 0;
  for (uintptr_t frame = frames.begin; frame < frames.end && count < room.size();
       frame += layout.frame_size) {
    const uintptr_t scope = Load(frame, layout.frame_scope);
    if (!IsPlausiblePointer(scope)) continue;
    room[count] = {Load(frame, layout.frame_code), Load(scope + layout.scope_method)};
    Prefetch(room[count].code);
    Prefetch(room[count++].method);
  }
  const std::span<Leads> all = std::span(room).first(count);
  for (auto& [code, method] : all) {
    const Object object = heap.Find(code);
    code = heap.IsInternal(object, layout.code_type) ? Load(object.address, layout.code_body) : 0;
    for (const uint16_t field : {layout.body_words, layout.body_paths, layout.body_line_index})
      Prefetch(code + field);
    if (!heap.IsInternal(heap.Find(method), layout.method_type)) continue;
    const uintptr_t holder = Load(method, layout.method_class);
    Prefetch(holder);
    Prefetch(holder + layout.class_name);
    if (code == 0) Prefetch(Load(method, layout.method_definition) + layout.definition_name);
  }
  for (const auto& [body, method] : all) {
    if (body == 0) continue;
    Prefetch(Load(body, layout.body_base_label));
    Prefetch(Load(body, layout.body_paths));
    Prefetch(Load(body, layout.body_line_index));
    const uintptr_t lines = Load(body, layout.body_lines);
    Prefetch(lines);
    Prefetch(lines + kCacheLine);
  }
  for (const auto& [body, method] : all) {
    if (body == 0) continue;
    PrefetchText(heap.Text(Load(body, layout.body_base_label)));
    PrefetchText(heap.Path(Load(body, layout.body_paths)));
  }
}

}  // namespace profrt::interpreters::ruby
