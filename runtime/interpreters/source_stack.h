// The frames of a thread's interpreted code, and where they go among its native frames.
//
// A run is the frames that one native call of the evaluator executes. They go just on the leaf's
// side of that call. Where the interpreter leaves a record of the call on the native stack, the run
// is placed by its address. Other runs are paired with the evaluator's native frames by count: from
// the root if both stacks are whole, since they disagree only near the leaf, and otherwise from the
// leaf. Runs beyond the end of a native walk that failed, or of a coroutine's stack, go at its end.
//
// A run may start, at its leaf, with C methods that have called each other. All but the outermost
// go just on the root's side of their own function's native frame.
//
// Signal safety: every method may be called in a handler.
#ifndef PROFRT_RUNTIME_INTERPRETERS_SOURCE_STACK_H_
#define PROFRT_RUNTIME_INTERPRETERS_SOURCE_STACK_H_

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "runtime/base/address_range.h"
#include "runtime/base/hash.h"
#include "runtime/base/text.h"
#include "runtime/format/layout.h"
#include "runtime/unwind/site_cache.h"
#include "runtime/unwind/unwinder.h"

namespace profrt::interpreters {

// For code that was compiled with an empty file name. A frame with no file is a C method.
inline constexpr std::string_view kUnknownFile = "<unknown>";

// A copy of what the interpreter knows of a frame. Longer texts are cut.
struct SourceLine {
  FixedText<511> function;  // Qualified, and spelt as the language does.
  FixedText<1023> file;
  uint32_t first_line = 0;  // Of the function.
  uint32_t line = 0;        // 0 if it is not known.
};

class SourceStack {
 public:
  static constexpr size_t kCapacity = format::kMaxFrames;

  // Gives a line its id, or 0 if there is no room. It runs outside the reader's guard, so a fault
  // in the interpreter's memory never leaves half a record in the file.
  using Namer = absl::FunctionRef<uint32_t(const SourceLine&)>;
  // Fills in a line. False if the frame turns out to be junk.
  using Describer = absl::FunctionRef<bool(SourceLine&)>;

  // The namer's answers are cached under `salt`, for forked children too.
  SourceStack(SiteCache& cache, uint64_t salt, Namer namer);

  // For a reader.

  // Adds the caller of the last frame. `key` is a hash of the content that decides what `describe`
  // gives, and never of addresses alone: those are reused for other code, in forked siblings too.
  // `describe` is called only for a key that is new. False once the stack is full.
  template <typename Describe>
  [[gnu::always_inline]] bool Add(uint64_t key, const Describe& describe) {
    const uint64_t found = cache_.Find(Salted(key));
    return found != 0 ? Push(static_cast<uint32_t>(found)) : AddNew(key, describe);
  }
  // Starts fetching what Add() will need.
  void Prefetch(uint64_t key) const { cache_.Prefetch(Salted(key)); }
  // Stands for frames that cannot be read. Several in a row count as one.
  bool AddUnreadable();
  // Says that the last frame is a C method, and where its native function starts.
  void NoteNativeFunction(uintptr_t function);
  // Ends a run, even an empty one. `record` is an address within the evaluator's native frame, or 0
  // to place the run by count. The last run need not be ended.
  void EndRun(uintptr_t record = 0);
  // Says that the thread has callers that were not added, as where a coroutine's stack ends.
  void NoteMissingRoot() { has_root_ = false; }
  // That of the last run that has ended, or 0.
  uintptr_t OutermostRecord() const { return run_count_ != 0 ? runs_[run_count_ - 1].record : 0; }
  // Says that the native frames after this one are no callers of it, and that it has none.
  void NoteNativeRoot(size_t index) { native_root_ = index; }

  // For the caller of a reader.

  std::optional<size_t> native_root() const { return native_root_; }

  struct NativeStack {
    std::span<const NativeFrame> frames;
    bool is_whole;
    AddressRange interpreter;
    bool (*is_evaluator)(uintptr_t pc);
    AddressRange (*function_at)(uintptr_t pc);  // Empty if it is not known. It may fault.
  };
  // Runs a reader under the guard.
  void Read(absl::FunctionRef<void()> reader);
  // Puts the frames among `ids`, whose first `depth` are in use. `native_index[i]` says which
  // native frame ids[i] is or goes before, and is kept up to date. Returns the new depth, which is
  // more than ids.size() if frames at the root did not fit.
  size_t Interleave(const NativeStack& native, std::span<uint32_t> ids,
                    std::span<uint16_t> native_index, size_t depth);

 private:
  struct Run {
    uintptr_t record;
    uint16_t end;    // In ids_.
    uint16_t place;  // The native frame that it goes before.
  };

  struct Method {
    uintptr_t function;
    uint16_t frame;  // In ids_.
    uint16_t place;
    bool is_found;
  };

  uint64_t Salted(uint64_t key) const { return Mix(salt_, key); }
  bool Push(uint32_t id) {
    if (size_ == kCapacity) return has_root_ = false;
    ids_[size_++] = id;
    std::atomic_signal_fence(std::memory_order_seq_cst);  // The reader's next load may fault.
    return true;
  }
  bool AddNew(uint64_t key, Describer describe);
  std::span<Run> runs() { return std::span(runs_).first(run_count_); }
  size_t EndOfRuns() const { return run_count_ != 0 ? runs_[run_count_ - 1].end : 0; }
  void PlaceFromRoot(const NativeStack& native);
  void PlaceFromLeaf(const NativeStack& native);
  void PlaceMethods(const NativeStack& native);
  // Those of one run, among the native frames from `begin` up to the run's place.
  void PlaceNested(const NativeStack& native, std::span<Method> methods, size_t begin, size_t end);
  AddressRange CodeOf(const NativeStack& native, uintptr_t function);

  SiteCache::View cache_;
  uint64_t salt_;
  Namer namer_;
  uintptr_t outer_recovery_point_;
  size_t size_ = 0;
  size_t run_count_ = 0;
  size_t method_count_ = 0;
  bool has_root_ = true;
  std::optional<size_t> native_root_;
  // Left uninitialized, so that a shallow stack touches little of them.
  std::array<uint32_t, kCapacity> ids_;
  std::array<Run, kCapacity / 2> runs_;
  std::array<Method, kCapacity / 8> methods_;  // Any more stay with their runs.
};

}  // namespace profrt::interpreters

#endif  // PROFRT_RUNTIME_INTERPRETERS_SOURCE_STACK_H_
