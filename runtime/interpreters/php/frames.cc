#include "runtime/interpreters/php/frames.h"

#include <algorithm>
#include <array>
#include <cstddef>
#include <span>
#include <string_view>
#include <tuple>

#include "runtime/base/guard.h"
#include "runtime/base/hash.h"
#include "runtime/interpreters/language.h"

namespace profrt::interpreters::php {
namespace {

// Frames that add nothing to the stack count too, so that a loop among them ends.
constexpr size_t kMaxSteps = 4 * SourceStack::kCapacity;
constexpr size_t kMaxDelegations = 1 << 16;
constexpr size_t kMaxTextSize = 1024;

// Its bytes stay where they are during a sample, since only the sampled thread could free them.
struct Text {
  uintptr_t string = 0;
  std::string_view bytes;
  uint64_t hash = 0;
};

void Spell(std::string_view class_name, std::string_view name, SourceLine& line) {
  if (name.empty()) {
    line.function.Assign("{main}");
    return;
  }
  // From 8.4 a closure's name holds that of the method around it.
  if (!class_name.empty() && !name.starts_with("{closure:")) {
    // That of an anonymous class goes on after a NUL.
    line.function.Append(BoundedText(class_name.data(), class_name.size())).Append("::");
  }
  line.function.Append(name);
}

// Little of this survives in the processor's caches from one sample to the next. Fetching all
// functions and then all that they lead to lets those misses overlap.
void PrefetchFrames(const Layout& layout, uintptr_t frame) {
  constexpr size_t kMaxPrefetched = 128;
  constexpr size_t kCacheLine = 64;
  std::array<uintptr_t, kMaxPrefetched> functions;
  size_t count = 0;
  for (size_t step = 0; step < functions.size() && IsPlausiblePointer(frame); ++step) {
    const uintptr_t function = Load(frame, layout.frame_function);
    Prefetch(Load(frame, layout.frame_op) + layout.op_line);
    frame = Load(frame, layout.frame_caller);
    if (!IsPlausiblePointer(function)) continue;
    for (const uint16_t field : {layout.function_name, layout.function_ops, layout.function_file})
      Prefetch(function + field);
    functions[count++] = function;
  }
  for (const uintptr_t function : std::span(functions).first(count)) {
    Prefetch(Load(function, layout.function_name));
    Prefetch(Load(function, layout.function_class) + layout.class_name);
    if (Load<uint8_t>(function, layout.function_type) == layout.internal_type) continue;
    const uintptr_t file = Load(function, layout.function_file);
    Prefetch(file);
    Prefetch(file + kCacheLine);
  }
}

class Walker {
 public:
  Walker(const Layout& layout, uintptr_t globals, SourceStack& stack)
      : layout_(layout), globals_(globals), stack_(stack) {}

  void Walk(uintptr_t op_register) {
    uintptr_t frame = Load(globals_, layout_.globals_frame);
    for (size_t steps = 0; frame != 0; ++steps) {
      if (!IsPlausiblePointer(frame) || steps == kMaxSteps) {
        stack_.AddUnreadable();
        stack_.NoteMissingRoot();
        return;
      }
      const uintptr_t function = Load(frame, layout_.frame_function);
      const bool has_room = function != 0 ? AddCall(frame, function, steps == 0 ? op_register : 0)
                                          : AddDelegatingGenerators(frame);
      if (!has_room) return;
      frame = Load(frame, layout_.frame_caller);
    }
  }

 private:
  // These return false once the stack is full.

  bool AddCall(uintptr_t frame, uintptr_t function, uintptr_t op_register) {
    if (!IsPlausiblePointer(function)) return stack_.AddUnreadable();
    const auto type = Load<uint8_t>(function, layout_.function_type);
    if (type == layout_.internal_type) return AddInternalFunction(function);
    const bool has_room = type == layout_.user_type || type == layout_.eval_type
                              ? AddUserFunction(frame, function, op_register)
                              : stack_.AddUnreadable();
    if ((Load<uint32_t>(frame, layout_.frame_flags) & layout_.called_from_c_flag) != 0)
      stack_.EndRun();
    return has_room;
  }

  bool AddInternalFunction(uintptr_t function) {
    if (Load(function, layout_.function_name) == 0) {
      // A Fiber starts with such a frame. Those that follow belong to another native stack.
      stack_.NoteMissingRoot();
      return true;
    }
    if (!Add(function, Text{}, 0, 0)) return false;
    stack_.NoteNativeFunction(Load(function, layout_.function_handler));
    return true;
  }

  bool AddUserFunction(uintptr_t frame, uintptr_t function, uintptr_t op_register) {
    // It stands for a missing method, and is about to become the frame of __call.
    if ((Load<uint32_t>(function, layout_.function_flags) & layout_.trampoline_flag) != 0)
      return true;
    if (!ReadText(Load(function, layout_.function_file), file_) || file_.string == 0)
      return stack_.AddUnreadable();
    const auto first_line = Load<uint32_t>(function, layout_.function_first_line);
    const uintptr_t op = FindOp(frame, function, op_register);
    return Add(function, file_, first_line,
               op != 0 ? Load<uint32_t>(op, layout_.op_line) : first_line);
  }

  // The caller of a generator that another yields from is a placeholder inside the outermost one.
  // That leads to those between, from the outside in.
  [[gnu::noinline]] bool AddDelegatingGenerators(uintptr_t placeholder) {
    uintptr_t generator = Load(placeholder, layout_.frame_object);
    if (generator + layout_.generator_placeholder != placeholder) return true;
    std::array<uintptr_t, SourceStack::kCapacity> innermost;
    size_t count = 0;
    while (const uintptr_t delegate = Load(generator, layout_.generator_delegate)) {
      if (!IsPlausiblePointer(delegate) || count == kMaxDelegations) return stack_.AddUnreadable();
      innermost[count++ % innermost.size()] = Load(generator, layout_.generator_frame);
      generator = delegate;
    }
    for (size_t left = std::min(count, innermost.size()); left != 0; --left) {
      const uintptr_t frame = innermost[--count % innermost.size()];
      if (frame != 0 && !AddUserFunction(frame, Load(frame, layout_.frame_function), 0))
        return false;
    }
    return true;
  }

  bool Add(uintptr_t function, const Text& file, uint32_t first_line, uint32_t line) {
    const uintptr_t scope = Load(function, layout_.function_class);
    Text name;
    if ((scope != 0 && !IsPlausiblePointer(scope)) ||
        !ReadText(scope != 0 ? Load(scope, layout_.class_name) : 0, class_name_) ||
        !ReadText(Load(function, layout_.function_name), name)) {
      return stack_.AddUnreadable();
    }
    const uint64_t key = Mix(
        Mix(Mix(Mix(first_line, uint64_t{line} << 32), file.hash), class_name_.hash), name.hash);
    return stack_.Add(key, [&](SourceLine& described) {
      Spell(class_name_.bytes, name.bytes, described);
      described.file.Assign(file.bytes);
      described.first_line = first_line;
      described.line = line;
      return true;
    });
  }

  // The instruction that a frame is at, or 0. The evaluator saves its register only before a call
  // or a possible error, so in a tight loop the saved value is old, and on entry it is junk.
  uintptr_t FindOp(uintptr_t frame, uintptr_t function, uintptr_t op_register) const {
    const uintptr_t first = Load(function, layout_.function_ops);
    const size_t size =
        size_t{Load<uint32_t>(function, layout_.function_op_count)} * layout_.op_size;
    const auto is_own = [&](uintptr_t op) {
      return op - first < size && (op - first) % layout_.op_size == 0;
    };
    if (is_own(op_register)) return op_register;
    uintptr_t saved = Load(frame, layout_.frame_op);
    if (saved - (globals_ + layout_.globals_exception_ops) < layout_.exception_ops_size)
      saved = Load(globals_, layout_.globals_throwing_op);
    return is_own(saved) ? saved : 0;
  }

  // Does nothing if `text` holds that string already. A null one is empty. False for junk, which
  // includes a freed string, whose tag the allocator has overwritten.
  bool ReadText(uintptr_t string, Text& text) const {
    if (string == text.string) return true;
    if (string == 0) {
      text = {};
      return true;
    }
    if (!IsPlausiblePointer(string) ||
        (Load<uint32_t>(string, layout_.string_tag) & ~layout_.tag_flags) != layout_.string_type) {
      return false;
    }
    const std::string_view bytes(reinterpret_cast<const char*>(string + layout_.string_bytes),
                                 std::min(Load<size_t>(string, layout_.string_size), kMaxTextSize));
    // PHP's own hash would not do: it is the same for "Ez" and "FY".
    text = {string, bytes, HashText(0, bytes)};
    return true;
  }

  const Layout& layout_;
  const uintptr_t globals_;
  SourceStack& stack_;
  // The last frame's, which its caller often shares.
  Text file_;
  Text class_name_;
};

}  // namespace

[[gnu::hot, gnu::flatten]] void AddFrames(const Layout& layout, uintptr_t globals,
                                          uintptr_t op_register, SourceStack& stack) {
  std::ignore = Guarded([&]() __attribute__((hot, flatten)) {
    PrefetchFrames(layout, Load(globals, layout.globals_frame));
  });
  Walker(layout, globals, stack).Walk(op_register);
}

}  // namespace profrt::interpreters::php
