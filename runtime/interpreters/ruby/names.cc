#include "runtime/interpreters/ruby/names.h"

#include <algorithm>
#include <cstddef>

#include "runtime/base/guard.h"
#include "runtime/interpreters/language.h"

namespace profrt::interpreters::ruby {
namespace {

constexpr size_t kWord = sizeof(uintptr_t);
constexpr size_t kMaxVariables = 4096;

// No header describes the symbols, so the search accepts only what has exactly this form. They are
// in an array of pages. A page has a name and a symbol for each of its serial numbers.
constexpr size_t kSymbolsInPage = 512;
constexpr size_t kWordsForSymbol = 2;

std::string_view NameOfSerial(const Heap& heap, uintptr_t symbols, uintptr_t serial) {
  const Object page = heap.Element(heap.Find(Load(symbols)), serial / kSymbolsInPage);
  return heap.Text(heap.Element(page, serial % kSymbolsInPage * kWordsForSymbol));
}

// The variable comes after the count of symbols and a pointer to their index. An operator's serial
// number is its character.
bool HoldsSymbols(const Heap& heap, AddressRange module, uintptr_t variable) {
  const auto is_allocated = [&](uintptr_t word) {
    return IsPlausiblePointer(word) && !module.Contains(word);
  };
  const uintptr_t count = Load(variable - 2 * kWord);
  if (count < kSymbolsInPage || count > UINT32_MAX || !is_allocated(Load(variable - kWord)) ||
      !is_allocated(Load(variable))) {
    return false;
  }
  bool is_match = false;
  return Guarded([&] {
           const Object first_page = heap.Element(heap.Find(Load(variable)), 0);
           is_match = heap.Size(first_page) == kSymbolsInPage * kWordsForSymbol &&
                      NameOfSerial(heap, variable, '+') == "+" &&
                      NameOfSerial(heap, variable, '~') == "~";
         }) &&
         is_match;
}

// A module's variables come last in it. 0 if the table is not among them.
uintptr_t FindSymbols(const Heap& heap, AddressRange module) {
  constexpr size_t kMaxSearched = 1 << 20;
  const uintptr_t lowest = module.end - std::min(module.end - module.begin, kMaxSearched);
  uintptr_t found = 0;
  const bool is_readable = Guarded([&] {
    for (uintptr_t at = module.end / kWord * kWord - kWord; found == 0 && at >= lowest + 2 * kWord;
         at -= kWord) {
      if (HoldsSymbols(heap, module, at)) found = at;
    }
  });
  return is_readable ? found : 0;
}

// Ruby makes this symbol among its first.
uintptr_t FindClassNameSerial(const Heap& heap, uintptr_t symbols) {
  for (uintptr_t serial = 0; serial < 2 * kSymbolsInPage; ++serial) {
    if (NameOfSerial(heap, symbols, serial) == "__classpath__") return serial;
  }
  return 0;
}

uintptr_t SerialOf(const Layout& layout, uintptr_t id) {
  return id > layout.last_operator_id ? id >> layout.id_shift : id;
}

uintptr_t VariableInTable(const Layout& layout, Object holder, uintptr_t serial) {
  // An entry is a hash, a key and a value. The hash of a deleted one is all ones.
  constexpr size_t kEntrySize = 3 * kWord;
  const uintptr_t table =
      Load(Load(holder.address, layout.class_extension), layout.extension_table);
  if (!IsPlausiblePointer(table)) return 0;
  const uintptr_t entries = Load(table, layout.table_entries);
  const size_t end = std::min(Load<size_t>(table, layout.table_end), kMaxVariables);
  for (auto index = Load<size_t>(table, layout.table_begin); index < end; ++index) {
    const uintptr_t entry = entries + index * kEntrySize;
    if (SerialOf(layout, Load(entry, kWord)) == serial && Load(entry) != UINTPTR_MAX)
      return Load(entry, 2 * kWord);
  }
  return 0;
}

}  // namespace

void Names::Attach(const InterpreterModule& module) {
  module_ = module.range();
  // It only indexes an array.
  find_shape_ = module.Function<ShapeFinder>("rb_shape_get_shape_by_id");
  symbols_.store(0, std::memory_order_relaxed);
  searches_.store(0, std::memory_order_relaxed);
}

[[gnu::hot]] void Names::Prepare(const Heap& heap) {
  // A search can fail during a compaction. One that always fails must not burden every sample.
  constexpr uint32_t kEagerSearches = 16;
  constexpr uint32_t kSamplesBetweenSearches = 256;
  if (symbols_.load(std::memory_order_acquire) != 0) return;
  const uint32_t searches = searches_.fetch_add(1, std::memory_order_relaxed);
  if (searches >= kEagerSearches && searches % kSamplesBetweenSearches != 0) return;
  const uintptr_t symbols = FindSymbols(heap, module_);
  if (symbols == 0) return;
  if (heap.layout().class_name == 0)
    class_name_serial_.store(FindClassNameSerial(heap, symbols), std::memory_order_relaxed);
  symbols_.store(symbols, std::memory_order_release);
}

[[gnu::hot]] std::string_view Names::OfId(const Heap& heap, uintptr_t id) const {
  const uintptr_t symbols = symbols_.load(std::memory_order_acquire);
  return symbols != 0 ? NameOfSerial(heap, symbols, SerialOf(heap.layout(), id))
                      : std::string_view();
}

[[gnu::hot]] Qualifier Names::OfMethodsIn(const Heap& heap, uintptr_t class_value) const {
  const Layout& layout = heap.layout();
  Object named = heap.Find(class_value);
  if (heap.Is(named, layout.inclusion_type))
    named = heap.Find(Load(named.address, layout.object_class));
  const bool is_singleton =
      heap.Is(named, layout.class_type) && (named.flags & layout.singleton_flag) != 0;
  if (is_singleton) {
    named = heap.Find(layout.class_attached != 0
                          ? Load(named.address, layout.class_attached)
                          : Variable(layout, named, SerialOf(layout, layout.attached_id)));
  }
  const std::string_view name = OfClass(heap, named);
  // A class inside an anonymous module is named after an address, as in "#<Module:0x7f>::Account".
  if (name.empty() || name.starts_with('#')) return {};
  return {name, is_singleton ? "." : "#"};
}

[[gnu::hot]] std::string_view Names::OfClass(const Heap& heap, Object named) const {
  const Layout& layout = heap.layout();
  if (!heap.Is(named, layout.class_type) && !heap.Is(named, layout.module_type)) return {};
  return heap.Text(
      layout.class_name != 0
          ? Load(named.address, layout.class_name)
          : Variable(layout, named, class_name_serial_.load(std::memory_order_relaxed)));
}

[[gnu::hot]] uintptr_t Names::Variable(const Layout& layout, Object holder,
                                       uintptr_t serial) const {
  if (serial == 0) return 0;
  if (layout.class_extension != 0) return VariableInTable(layout, holder, serial);
  if (find_shape_ == nullptr) return 0;
  // Each shape adds one variable to its parent's. The first has none.
  auto shape_id = static_cast<uint32_t>(holder.flags >> layout.shape_id_shift);
  for (size_t steps = 0; steps < kMaxVariables; ++steps) {
    const uintptr_t shape = find_shape_(shape_id);
    const auto count = Load<uint32_t>(shape, layout.shape_variable_count);
    if (count == 0) break;
    if (SerialOf(layout, Load(shape, layout.shape_name)) == serial)
      return Load(Load(holder.address, layout.class_variables), (count - 1) * kWord);
    shape_id = Load<uint32_t>(shape, layout.shape_parent);
  }
  return 0;
}

}  // namespace profrt::interpreters::ruby
