#include "runtime/interpreters/python/frames.h"

#include <algorithm>
#include <array>
#include <optional>

#include "runtime/base/guard.h"
#include "runtime/base/hash.h"
#include "runtime/interpreters/python/line_table.h"
#include "runtime/interpreters/python/string_object.h"

namespace profrt::interpreters::python {
namespace {

// Each frame that is kept may come with an entry frame and a shim.
constexpr size_t kMaxSteps = 3 * SourceStack::kCapacity;
constexpr size_t kMaxPrefetched = 96;
constexpr size_t kPrefetchedTableLines = 3;
constexpr size_t kCacheLine = 64;
constexpr size_t kInstructionSize = 2;
constexpr size_t kMaxLineTableSize = 4 << 20;

bool IsEntryFrame(const Layout& layout, uintptr_t frame) {
  return layout.first_entry_owner != 0 &&
         Load<uint8_t>(frame, layout.frame_owner) >= layout.first_entry_owner;
}

// Whether it is the outermost frame of a call of the evaluator.
bool EndsRun(const Layout& layout, uintptr_t frame) {
  return layout.frame_is_entry != 0 ? Load<uint8_t>(frame, layout.frame_is_entry) != 0
                                    : IsEntryFrame(layout, frame);
}

// The frame that ends the run of `frame`. 0 if the chain breaks first, and empty if it is too long.
std::optional<uintptr_t> EndOfRun(const Layout& layout, uintptr_t frame) {
  for (size_t step = 0; step < kMaxSteps; ++step) {
    if (!IsPlausiblePointer(frame)) return 0;
    if (EndsRun(layout, frame)) return frame;
    frame = Load(frame, layout.frame_previous);
  }
  return std::nullopt;
}

uintptr_t CodeOf(const Layout& layout, uintptr_t frame) {
  return Load(frame, layout.frame_code) & ~uintptr_t{layout.reference_tags};
}

// Where the instructions that a frame is running start, or 0.
uintptr_t InstructionsOf(const Layout& layout, uintptr_t frame, uintptr_t code) {
  const uint32_t copy =
      layout.frame_copy_index != 0 ? Load<uint32_t>(frame, layout.frame_copy_index) : 0;
  if (copy == 0) return code + layout.code_instructions;
  const uintptr_t copies = Load(code, layout.code_copies);
  if (!IsPlausiblePointer(copies) || copy >= Load(copies, layout.copies_size)) return 0;
  return Load(copies, layout.copies_entries + copy * sizeof(uintptr_t));
}

struct Position {
  uintptr_t code;
  uintptr_t name;
  uintptr_t file;
  uintptr_t line_table;
  uint32_t first_line;
  uint32_t size;  // These two count instructions.
  uint32_t index;
};

// Empty if the frame is junk.
[[gnu::always_inline]] inline std::optional<Position> PositionOf(const Runtime& runtime,
                                                                 uintptr_t frame) {
  const Layout& layout = runtime.layout;
  const uintptr_t code = CodeOf(layout, frame);
  if (!IsPlausiblePointer(code) || Load(code, layout.object_type) != runtime.code_type)
    return std::nullopt;
  const uintptr_t name = Load(code, layout.code_name);
  const uintptr_t file = Load(code, layout.code_file);
  const uintptr_t line_table = Load(code, layout.code_line_table);
  const auto size = Load<uint32_t>(code, layout.object_size);
  // Before 3.13, a frame that has not started points just before its first instruction.
  const uintptr_t after = Load(frame, layout.frame_instruction) + kInstructionSize -
                          InstructionsOf(layout, frame, code);
  if (!IsPlausiblePointer(name) || !IsPlausiblePointer(file) || !IsPlausiblePointer(line_table) ||
      after / kInstructionSize > size + 1)
    return std::nullopt;
  const auto index = static_cast<uint32_t>(std::max<size_t>(after / kInstructionSize, 1) - 1);
  return Position{code, name, file, line_table, Load<uint32_t>(code, layout.code_first_line),
                  size, index};
}

// From 3.13, a frame that Python never shows checks what __init__ returns.
bool IsShim(const Layout& layout, const Position& position) {
  return position.name == position.file &&
         position.index < Load<uint32_t>(position.code, layout.code_first_traceable);
}

std::span<const uint8_t> LineTable(const Layout& layout, const Position& position) {
  return {reinterpret_cast<const uint8_t*>(position.line_table + layout.bytes_data),
          std::min(Load<size_t>(position.line_table, layout.object_size), kMaxLineTableSize)};
}

// Generated or reloaded code may differ from other code in its lines alone, and have its address.
// The compiler leaves a hash in the table. One that comes from a .pyc file has none.
uint64_t HashLineTable(const Layout& layout, const Position& position) {
  uint64_t hash = Load(position.line_table, layout.bytes_hash);
  if (hash != kNotHashed) return hash;
  // The pieces do not wait for each other.
  constexpr size_t kPiece = 32;
  std::span<const std::byte> rest = std::as_bytes(LineTable(layout, position));
  for (; rest.size() > kPiece; rest = rest.subspan(kPiece))
    hash = Mix(hash, HashBytes(0, rest.first(kPiece)));
  return HashBytes(hash, rest);
}

uint64_t KeyOf(const Runtime& runtime, const Position& position) {
  const uint64_t function = Mix(Mix(position.first_line, String::Hash(runtime, position.name)),
                                String::Hash(runtime, position.file));
  return Mix(Mix(function, uint64_t{position.size} << 32 | position.index),
             HashLineTable(runtime.layout, position));
}

bool Describe(const Runtime& runtime, const Position& position, SourceLine& line) {
  const std::optional<String> name = String::At(runtime, position.name);
  const std::optional<String> file = String::At(runtime, position.file);
  if (!name || !file) return false;
  name->AppendTo(line.function);
  file->AppendTo(line.file);
  if (line.file.view().empty()) line.file.Assign(kUnknownFile);
  line.first_line = position.first_line;
  line.line = FindLine(LineTable(runtime.layout, position), position.first_line, position.index);
  return true;
}

// False once the stack is full.
[[gnu::always_inline]] inline bool AddFrame(const Runtime& runtime, uintptr_t frame,
                                            SourceStack& stack) {
  const std::optional<Position> position = PositionOf(runtime, frame);
  if (!position) return stack.AddUnreadable();
  if (IsShim(runtime.layout, *position)) return true;
  return stack.Add(KeyOf(runtime, *position),
                   [&](SourceLine& line) { return Describe(runtime, *position, line); });
}

// Little of this survives in the processor's caches from one sample to the next. Fetching all code
// objects and then all that they lead to lets those misses overlap.
[[gnu::hot]] void PrefetchFrames(const Layout& layout, uintptr_t frame) {
  const auto prefetch = [](uintptr_t address) {
    __builtin_prefetch(reinterpret_cast<const void*>(address));
  };
  std::array<uintptr_t, kMaxPrefetched> codes;
  size_t count = 0;
  for (size_t step = 0; step < codes.size() && IsPlausiblePointer(frame); ++step) {
    const uintptr_t code = IsEntryFrame(layout, frame) ? 0 : CodeOf(layout, frame);
    frame = Load(frame, layout.frame_previous);
    if (!IsPlausiblePointer(code)) continue;
    for (const uint16_t field :
         {layout.object_type, layout.code_first_line, layout.code_line_table})
      prefetch(code + field);
    codes[count++] = code;
  }
  for (const uintptr_t code : std::span(codes).first(count)) {
    prefetch(Load(code, layout.code_name) + layout.string_hash);
    prefetch(Load(code, layout.code_file) + layout.string_hash);
    const uintptr_t line_table = Load(code, layout.code_line_table);
    for (size_t line = 0; line < kPrefetchedTableLines; ++line)
      prefetch(line_table + layout.bytes_hash + line * kCacheLine);
  }
}

// A new _PyCFrame is linked before it is given its frame, and holds until then what was on the
// native stack. Its frames are real only if they lead to those of the one before.
bool LeadsToOuterCall(const Layout& layout, uintptr_t call) {
  bool does_lead = false;
  static_cast<void>(Guarded([&]() __attribute__((hot)) {
    const uintptr_t frame = Load(call, layout.call_frame);
    const std::optional<uintptr_t> end = EndOfRun(layout, frame);
    const uintptr_t outer = Load(call, layout.call_previous);
    does_lead = !end || (*end != 0 && IsPlausiblePointer(outer) &&
                         Load(*end, layout.frame_previous) == Load(outer, layout.call_frame));
  }));
  return does_lead;
}

}  // namespace

[[gnu::hot]] bool IsExecuting(const Layout& layout, uintptr_t state) {
  if (layout.thread_call == 0) {
    const uintptr_t base =
        layout.thread_base_frame != 0 ? Load(state, layout.thread_base_frame) : 0;
    return Load(state, layout.thread_frame) != base;
  }
  const uintptr_t call = Load(state, layout.thread_call);
  return IsPlausiblePointer(call) && Load(call, layout.call_previous) != 0;
}

[[gnu::hot]] uintptr_t InnermostCall(const Layout& layout, uintptr_t state) {
  if (layout.thread_call != 0) return Load(state, layout.thread_call);
  return EndOfRun(layout, Load(state, layout.thread_frame)).value_or(0);
}

[[gnu::hot]] void AddFrames(const Runtime& runtime, uintptr_t state, SourceStack& stack) {
  const Layout& layout = runtime.layout;
  const bool has_calls = layout.thread_call != 0;
  uintptr_t call = has_calls ? Load(state, layout.thread_call) : 0;
  const auto end_run = [&](uintptr_t entry_frame) {
    stack.EndRun(has_calls ? call : entry_frame);
    if (IsPlausiblePointer(call)) call = Load(call, layout.call_previous);
  };
  if (has_calls && !LeadsToOuterCall(layout, call)) [[unlikely]] {
    // A greenlet starts with a call that has no frames.
    if (Load(call, layout.call_frame) != 0) stack.AddUnreadable();
    end_run(0);
    if (call == 0) return;
  }
  uintptr_t frame = has_calls ? Load(call, layout.call_frame) : Load(state, layout.thread_frame);
  static_cast<void>(Guarded([&]() __attribute__((hot)) { PrefetchFrames(layout, frame); }));
  bool is_in_run = false;
  for (size_t step = 0; step < kMaxSteps && IsPlausiblePointer(frame); ++step) {
    if (!IsEntryFrame(layout, frame) && !AddFrame(runtime, frame, stack)) return end_run(0);
    is_in_run = !EndsRun(layout, frame);
    if (!is_in_run) end_run(frame);
    frame = Load(frame, layout.frame_previous);
  }
  if (frame != 0 || is_in_run) {
    stack.AddUnreadable();
    stack.NoteMissingRoot();
  }
}

}  // namespace profrt::interpreters::python
