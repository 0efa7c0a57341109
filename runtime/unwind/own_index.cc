#include "runtime/unwind/own_index.h"

#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <span>

#include "runtime/base/placement.h"
#include "runtime/base/syscall.h"

namespace profrt {
namespace {

using Entry = UnwindIndex::Entry;

// Its entries follow it. Nothing in it depends on where the file is loaded.
struct Table {
  size_t size() const { return sizeof(Table) + count * sizeof(Entry); }
  std::span<Entry> entries() { return {reinterpret_cast<Entry*>(this + 1), count}; }

  size_t segment;
  size_t count;
};
// For a file with no descriptions, or no memory for them.
constinit Table empty_table = {};

struct Slot {
  std::atomic<uint64_t> file;
  std::atomic<Table*> table;
};
PROFRT_LARGE constinit std::array<Slot, 128> slots = {};

Slot* SlotOf(uint64_t file) {
  for (Slot& slot : slots) {
    uint64_t owner = slot.file.load();
    if (owner == 0 && slot.file.compare_exchange_strong(owner, file)) return &slot;
    if (owner == file) return &slot;
  }
  return nullptr;
}

// After its length, the first entry has the id 0, a version, and letters that start with z.
[[gnu::no_sanitize_address]] bool MayStartFrames(uintptr_t address) {
  const uint64_t word = Memory::At(address + sizeof(uint32_t)) & 0xfffd'ffffffff;
  return word == (uint64_t{'z'} << 40 | uint64_t{1} << 32);
}

// Visits each description of the module's code in `segment`, from `offset` on. Returns the offset
// of the first entry that led to one.
template <typename Visit>
size_t ForEachDescription(const Module& module, Bytes segment, size_t offset, const Visit& visit) {
  constexpr size_t kAlignment = sizeof(uint32_t);
  const auto base = reinterpret_cast<uintptr_t>(segment.data());
  size_t first = segment.size();
  for (offset += -(base + offset) % kAlignment; offset + 4 * kAlignment <= segment.size();
       offset += kAlignment) {
    if (!MayStartFrames(base + offset)) continue;
    const size_t start = offset;
    for (DwarfReader in(segment.subspan(offset));;) {
      const uintptr_t address = in.address();
      if (in.Take(in.Fixed<uint32_t>()).size() < 2 * kAlignment) break;
      const std::optional<FrameDescription> frame = ParseFrameDescription({{}, segment}, address);
      if (!frame && !MayStartFrames(address)) break;
      if (!frame) continue;
      // What has been read is not searched again.
      offset = address - base - address % kAlignment;
      // The linker leaves those of functions that it discarded, and data may hold another file.
      if (frame->function.end == frame->function.begin ||
          !module.CodeSegment(frame->function.begin))
        continue;
      first = std::min(first, start);
      visit(Entry{static_cast<int32_t>(frame->function.begin - base),
                  static_cast<int32_t>(address - base)});
    }
  }
  return first;
}

Table* Build(const Module& module) {
  for (Table plan = {}; const std::optional<Bytes> segment = module.ReadOnlySegment(plan.segment);
       ++plan.segment) {
    const size_t first = ForEachDescription(module, *segment, 0, [&](Entry) { ++plan.count; });
    if (plan.count == 0) continue;
    auto* const table = static_cast<Table*>(MapPages(plan.size(), MAP_PRIVATE));
    if (table == nullptr) break;
    *table = plan;
    const std::span<Entry> entries = table->entries();
    size_t filled = 0;
    ForEachDescription(module, *segment, first, [&](Entry entry) {
      if (filled < entries.size()) entries[filled++] = entry;
    });
    // Not std::sort, which calls libc's memmove.
    std::ranges::make_heap(entries, {}, &Entry::function);
    std::ranges::sort_heap(entries, {}, &Entry::function);
    return table;
  }
  return &empty_table;
}

}  // namespace

UnwindTables TablesWithoutIndex(const Module& module) {
  Slot* const slot = SlotOf(module.Identity() | 1);
  if (slot == nullptr) return {};
  Table* table = slot->table.load();
  if (table == nullptr) {
    Table* const built = Build(module);
    if (slot->table.compare_exchange_strong(table, built)) {
      table = built;
    } else if (built != &empty_table) {
      Syscall(SYS_munmap, built, built->size());
    }
  }
  const std::optional<Bytes> segment = module.ReadOnlySegment(table->segment);
  if (table->count == 0 || !segment) return {};
  const std::span<const Entry> entries = table->entries();
  return {{}, *segment, {reinterpret_cast<const uint8_t*>(entries.data()), entries.size_bytes()}};
}

}  // namespace profrt
