#include "runtime/interpreters/source_stack.h"

#include <algorithm>
#include <utility>

#include "runtime/base/guard.h"

namespace profrt::interpreters {
namespace {

// The cache holds no zeros, and an id of 0 is worth remembering too.
constexpr uint64_t kCached = uint64_t{1} << 32;

bool IsEvaluator(const SourceStack::NativeStack& native, size_t index) {
  const uintptr_t pc = native.frames[index].pc;
  if (native.interpreter.Contains(pc)) return native.is_evaluator(pc);
  if (index + 1 == native.frames.size()) return false;
  const uintptr_t caller = native.frames[index + 1].pc;
  return native.interpreter.Contains(caller) && !native.is_evaluator(caller) &&
         native.is_evaluator(pc);
}

// These search from `index` towards the root, and give the number of frames if there is none.
size_t FindEvaluator(const SourceStack::NativeStack& native, size_t index) {
  while (index < native.frames.size() && !IsEvaluator(native, index)) ++index;
  return index;
}

size_t FindInterpreterCode(const SourceStack::NativeStack& native, size_t index) {
  while (index < native.frames.size() && !native.interpreter.Contains(native.frames[index].pc))
    ++index;
  return index;
}

size_t FindHolder(std::span<const NativeFrame> frames, size_t index, uintptr_t address) {
  for (; index + 1 < frames.size(); ++index) {
    if (frames[index].sp <= address && address < frames[index + 1].sp) return index;
  }
  return frames.size();
}

}  // namespace

[[gnu::hot]] SourceStack::SourceStack(SiteCache& cache, uint64_t salt, Namer namer)
    : cache_(cache),
      salt_(Mix(0, salt)),
      namer_(namer),
      outer_recovery_point_(guard_state.recovery_point) {}

bool SourceStack::AddNew(uint64_t key, Describer describe) {
  SourceLine line;
  if (!describe(line)) return AddUnreadable();
  const uintptr_t readers = std::exchange(guard_state.recovery_point, outer_recovery_point_);
  const uint32_t id = namer_(line);
  guard_state.recovery_point = readers;
  cache_.Add(Salted(key), kCached | id);
  return Push(id);
}

bool SourceStack::AddUnreadable() {
  return (size_ != 0 && ids_[size_ - 1] == format::kUnreadable) || Push(format::kUnreadable);
}

[[gnu::hot]] void SourceStack::NoteNativeFunction(uintptr_t function) {
  size_t next = EndOfRuns();
  if (method_count_ != 0) next = std::max<size_t>(next, methods_[method_count_ - 1].frame + 1);
  if (size_ != next + 1 || method_count_ == methods_.size()) return;
  methods_[method_count_++] = {function, static_cast<uint16_t>(next), 0, false};
}

[[gnu::hot]] void SourceStack::EndRun(uintptr_t record) {
  if (record != 0 && size_ == EndOfRuns()) return;
  // The last run takes in those that there is no room for. Each has a native frame and one of its
  // own, so they lie beyond the greatest depth.
  if (run_count_ == runs_.size()) {
    runs_.back().end = static_cast<uint16_t>(size_);
    has_root_ = false;
    return;
  }
  runs_[run_count_++] = {record, static_cast<uint16_t>(size_), 0};
}

[[gnu::hot]] void SourceStack::Read(absl::FunctionRef<void()> reader) {
  if (!Guarded(reader)) [[unlikely]] {
    AddUnreadable();
    NoteMissingRoot();
  }
  if (size_ != EndOfRuns()) EndRun();
}

// Runs that are left over at the leaf have been set up, and their evaluator is not entered yet.
void SourceStack::PlaceFromRoot(const NativeStack& native) {
  size_t place = FindInterpreterCode(native, 0);
  size_t unpaired = run_count_;
  for (size_t index = native.frames.size(); index-- > 0 && unpaired != 0;) {
    if (!IsEvaluator(native, index)) continue;
    place = index;
    runs_[--unpaired].place = static_cast<uint16_t>(place);
  }
  for (Run& run : runs().first(unpaired)) run.place = static_cast<uint16_t>(place);
}

[[gnu::hot]] void SourceStack::PlaceFromLeaf(const NativeStack& native) {
  size_t last_place = 0;
  size_t first_free = 0;
  for (Run& run : runs()) {
    size_t place = run.record != 0 ? FindHolder(native.frames, last_place, run.record)
                                   : FindEvaluator(native, first_free);
    if (place < native.frames.size()) {
      first_free = place + 1;
    } else if (native.is_whole && (has_root_ || run.record != 0)) {
      place = FindInterpreterCode(native, last_place);
    }
    last_place = place;
    first_free = std::max(first_free, place);
    run.place = static_cast<uint16_t>(place);
  }
}

// A size that is stale, because a library was unloaded, can only misplace a frame.
AddressRange SourceStack::CodeOf(const NativeStack& native, uintptr_t function) {
  const uint64_t key = Salted(Mix(kCached, function));
  uint64_t size = cache_.Find(key);
  if (size == 0) {
    AddressRange code;
    if (!Guarded([&] { code = native.function_at(function); })) return {};
    size = kCached | (code.Contains(function) ? code.end - function : 0);
    cache_.Add(key, size);
  }
  return {function, function + static_cast<uint32_t>(size)};
}

void SourceStack::PlaceNested(const NativeStack& native, std::span<Method> methods, size_t begin,
                              size_t end) {
  // From the root, so that each call of a recursive method takes the next frame.
  size_t limit = end;
  for (size_t left = methods.size(); left-- > 0;) {
    Method& method = methods[left];
    const AddressRange code = CodeOf(native, method.function);
    size_t place = limit;
    while (place > begin && !code.Contains(native.frames[place - 1].pc)) --place;
    method.is_found = place > begin;
    method.place = static_cast<uint16_t>(method.is_found ? place : limit);
    if (method.is_found) limit = place - 1;
  }
  // A function that ends in a jump leaves no frame. One of the interpreter's own is then taken to
  // have run the innermost stretch of the interpreter's code.
  for (Method& method : methods) {
    if (!method.is_found && native.interpreter.Contains(method.function)) {
      size_t place = FindInterpreterCode(native, begin);
      while (place < method.place && native.interpreter.Contains(native.frames[place].pc)) ++place;
      method.place = static_cast<uint16_t>(std::min<size_t>(place, method.place));
    }
    begin = method.place;
  }
  methods.back().place = static_cast<uint16_t>(end);
}

[[gnu::hot]] void SourceStack::PlaceMethods(const NativeStack& native) {
  std::span<Method> rest = std::span(methods_).first(method_count_);
  size_t begin = 0;
  for (const Run& run : runs()) {
    size_t count = 0;
    for (; count < rest.size() && rest[count].frame < run.end; ++count)
      rest[count].place = run.place;
    // A run beyond the end of the native stack may belong to another one.
    if (count > 1 && run.place < native.frames.size())
      PlaceNested(native, rest.first(count), begin, run.place);
    rest = rest.subspan(count);
    begin = run.place;
  }
}

[[gnu::hot]] size_t SourceStack::Interleave(const NativeStack& native, std::span<uint32_t> ids,
                                            std::span<uint16_t> native_index, size_t depth) {
  if (has_root_ && native.is_whole &&
      std::ranges::all_of(runs(), [](const Run& run) { return run.record == 0; })) {
    PlaceFromRoot(native);
  } else {
    PlaceFromLeaf(native);
  }
  PlaceMethods(native);
  // From the root, so that nothing is overwritten before it has moved.
  size_t to = depth + size_;
  const auto put = [&](uint32_t id, uint16_t index) {
    if (--to >= ids.size()) return;
    ids[to] = id;
    native_index[to] = index;
  };
  size_t from = depth;
  const auto put_native_from = [&](uint16_t place) {
    for (; from != 0 && native_index[from - 1] >= place; --from)
      put(ids[from - 1], native_index[from - 1]);
  };
  size_t method = method_count_;
  for (size_t run = run_count_; run-- > 0;) {
    uint16_t place = runs_[run].place;
    put_native_from(place);
    const size_t begin = run != 0 ? runs_[run - 1].end : 0;
    for (size_t frame = runs_[run].end; frame-- > begin;) {
      if (method != 0 && methods_[method - 1].frame == frame) {
        place = methods_[--method].place;
        put_native_from(place);
      }
      put(ids_[frame], place);
    }
  }
  return depth + size_;
}

}  // namespace profrt::interpreters
