#include "runtime/interpreters/ruby/frames.h"

#include <algorithm>
#include <atomic>
#include <string_view>
#include <utility>

#include "runtime/base/guard.h"
#include "runtime/base/hash.h"
#include "runtime/interpreters/language.h"

namespace profrt::interpreters::ruby {
namespace {

// Frames that add nothing to the stack count too.
constexpr size_t kMaxSteps = 4 * SourceStack::kCapacity;
// A compaction protects some pages, and each frame that leads to one costs a signal.
constexpr int kMaxFaults = 4;
constexpr size_t kMaxNesting = 256;

uint32_t ToLine(int32_t number) { return static_cast<uint32_t>(std::max(number, 0)); }

uint64_t HashQualifier(const Qualifier& qualifier) {
  return HashText(qualifier.separator == "." ? 1 : 0, qualifier.class_name);
}

// The texts of a frame, still in Ruby's heap.
struct Spelling {
  std::string_view prefix;  // Such as "block in ".
  Qualifier qualifier;
  std::string_view name;
  std::string_view file;
};

uint64_t HashSpelling(const Spelling& spelling, uint64_t qualifier_hash, uint64_t file_hash) {
  const uint64_t hash = Mix(HashText(qualifier_hash, spelling.name), file_hash);
  return spelling.prefix.empty() ? hash : HashText(hash, spelling.prefix);
}

// False unless the texts still have that hash. A thread without the GVL is sampled while another
// collects, and a wrong name must not be kept under a right key.
[[gnu::noinline]] bool Copy(const Spelling& spelling, uint64_t hash, SourceLine& line) {
  line.function.Append(spelling.prefix)
      .Append(spelling.qualifier.class_name)
      .Append(spelling.qualifier.separator)
      .Append(spelling.name);
  line.file.Assign(spelling.file);
  std::atomic_thread_fence(std::memory_order_acquire);
  return hash ==
         HashSpelling(spelling, HashQualifier(spelling.qualifier), HashText(0, spelling.file));
}

enum class Outcome { kDone, kJunk, kStackFull };

class Walker {
 public:
  Walker(const Heap& heap, const Names& names, LineFinder* find_line, AddressRange frames,
         SourceStack& stack)
      : heap_(heap),
        layout_(heap.layout()),
        names_(names),
        find_line_(find_line),
        leaf_(frames.begin),
        end_(std::min(frames.end, frames.begin + kMaxSteps * layout_.frame_size)),
        next_(frames.begin),
        stack_(stack) {
    if (end_ != frames.end) stack.NoteMissingRoot();
  }

  // The frames are an array, so one that faults hides no other.
  void Walk() {
    outermost_entry_ = FindOutermostEntry();
    for (int faults = 0; !Guarded([this]() __attribute__((hot, flatten)) { AddRest(); });) {
      stack_.AddUnreadable();
      if (std::exchange(ends_run_, false)) stack_.EndRun();
      if (++faults == kMaxFaults) {
        stack_.NoteMissingRoot();
        return;
      }
    }
  }

 private:
  struct Scope {
    uintptr_t address = 0;
    uintptr_t flags = 0;
  };

  void AddRest() {
    while (next_ < end_) {
      const uintptr_t frame = next_;
      next_ += layout_.frame_size;
      std::atomic_signal_fence(std::memory_order_seq_cst);  // A fault resumes with the next frame.
      const Outcome outcome = AddFrame(frame);
      if (outcome == Outcome::kStackFull) return;
      if (outcome == Outcome::kJunk && IsSettled(frame)) stack_.AddUnreadable();
    }
  }

  // Up to 3.2 the leaf may be published before it is filled in. Its caller is then still running.
  bool IsSettled(uintptr_t frame) const { return frame != leaf_; }

  Scope ScopeAt(uintptr_t address) const {
    if (!IsPlausiblePointer(address)) return {};
    return {address, Load(address + layout_.scope_flags)};
  }
  Scope ScopeOf(uintptr_t frame) const { return ScopeAt(Load(frame, layout_.frame_scope)); }
  uintptr_t KindOf(Scope scope) const { return scope.flags & layout_.kind_mask; }

  // A C extension is loaded under a file's frame that has no instructions.
  bool RunsCode(uintptr_t frame, Scope scope) const {
    const uintptr_t kind = KindOf(scope);
    return kind == layout_.method_kind || kind == layout_.block_kind ||
           kind == layout_.class_kind || kind == layout_.eval_kind || kind == layout_.rescue_kind ||
           (kind == layout_.file_kind && Load(frame, layout_.frame_pc) != 0);
  }

  // A Fiber or a thread may start in C methods, which no call of the evaluator holds. As a run of
  // their own they would upset the count, so the outermost call's run takes them in.
  uintptr_t FindOutermostEntry() const {
    for (uintptr_t frame = end_; (frame -= layout_.frame_size) > leaf_;) {
      if (RunsCode(frame, ScopeOf(frame))) return frame;
    }
    return leaf_;
  }

  Outcome AddFrame(uintptr_t frame) {
    const Scope scope = ScopeOf(frame);
    if (RunsCode(frame, scope)) {
      ends_run_ = (scope.flags & layout_.called_from_c_flag) != 0 && frame != outermost_entry_;
      std::atomic_signal_fence(std::memory_order_seq_cst);  // The run ends after a fault too.
      const Outcome outcome = AddCode(frame, scope);
      if (std::exchange(ends_run_, false)) stack_.EndRun();
      return outcome;
    }
    const uintptr_t kind = KindOf(scope);
    if (kind == layout_.c_method_kind) return AddCMethod(scope);
    return kind == layout_.c_block_kind || kind == layout_.dummy_kind || kind == layout_.file_kind
               ? Outcome::kDone
               : Outcome::kJunk;
  }

  Outcome AddCMethod(Scope scope) {
    const uintptr_t method = MethodOf(scope);
    if (method == 0) return Outcome::kJunk;
    const uintptr_t definition = Load(method, layout_.method_definition);
    Spelling spelling;
    spelling.name = names_.OfId(heap_, Load(definition, layout_.definition_name));
    if (spelling.name.empty()) return Outcome::kJunk;
    spelling.qualifier = Qualify(method);
    const uint64_t hash = HashSpelling(spelling, qualifier_hash_, HashText(0, {}));
    const uintptr_t function = Load(definition, layout_.definition_function);
    const Outcome outcome = Add(hash, [&](SourceLine& line) { return Copy(spelling, hash, line); });
    if (outcome == Outcome::kDone) stack_.NoteNativeFunction(function);
    return outcome;
  }

  Outcome AddCode(uintptr_t frame, Scope scope) {
    const Object code = heap_.Find(Load(frame, layout_.frame_code));
    const uintptr_t body = FindBody(heap_, frame);
    const uintptr_t method = MethodAround(scope);
    if (body == 0 || (!IsSettled(frame) && !IsCodeOf(scope, method, code))) return Outcome::kJunk;

    Spelling spelling = SpellLabel(body);
    spelling.file = FileOf(body);
    if (spelling.name.empty()) return Outcome::kJunk;
    spelling.qualifier = Qualify(method);
    const uint64_t hash = HashSpelling(spelling, qualifier_hash_, file_hash_);

    const int32_t first_line =
        Load<int32_t>(body, layout_.body_first_line) >> layout_.first_line_shift;
    const auto words = Load<uint32_t>(body, layout_.body_words);
    // It points past the instruction that is executing. YJIT leaves it unset, or another frame's,
    // until the code makes a call.
    const uintptr_t position =
        (Load(frame, layout_.frame_pc) - Load(body, layout_.body_instructions)) / sizeof(uintptr_t);
    const bool has_position = position != 0 && position <= words;
    // Reloaded code may differ from other code in its lines alone, so the line is in the key.
    const uint32_t number = ToLine(
        has_position ? static_cast<int32_t>(find_line_(code.address, position - 1)) : first_line);
    return Add(Mix(hash, uint64_t{ToLine(first_line)} << 32 | number), [&](SourceLine& line) {
      line.first_line = ToLine(first_line);
      line.line = number;
      return Copy(spelling, hash, line);
    });
  }

  template <typename Describe>
  Outcome Add(uint64_t key, const Describe& describe) {
    return stack_.Add(key, describe) ? Outcome::kDone : Outcome::kStackFull;
  }

  // A half-written frame would give one method's name another's class.
  bool IsCodeOf(Scope scope, uintptr_t method, Object code) const {
    if (KindOf(scope) != layout_.method_kind) return true;
    return method != 0 &&
           heap_.Find(Load(Load(method, layout_.method_definition), layout_.definition_code))
                   .address == code.address;
  }

  // 0 if there is none.
  uintptr_t MethodOf(Scope scope) const {
    Object entry = heap_.Find(Load(scope.address + layout_.scope_method));
    if (heap_.IsInternal(entry, layout_.match_holder_type))
      entry = heap_.Find(Load(entry.address, layout_.match_holder_method));
    return heap_.IsInternal(entry, layout_.method_type) ? entry.address : 0;
  }

  // The method whose text holds the scope, or 0. A block that define_method has made a method of is
  // still labelled after that one.
  uintptr_t MethodAround(Scope scope) const {
    constexpr uintptr_t kTagBits = 3;
    for (size_t depth = 0; depth < kMaxNesting && scope.address != 0; ++depth) {
      if ((scope.flags & layout_.outermost_flag) != 0)
        return KindOf(scope) == layout_.method_kind ? MethodOf(scope) : 0;
      scope = ScopeAt(Load(scope.address + layout_.scope_outer) & ~kTagBits);
    }
    return 0;
  }

  Spelling SpellLabel(uintptr_t body) const {
    const uintptr_t label = Load(body, layout_.body_label);
    const uintptr_t base_label = Load(body, layout_.body_base_label);
    Spelling spelling;
    spelling.name = heap_.Text(base_label);
    if (label == base_label) return spelling;
    // From 3.4 the label of evaluated code is "<compiled>", which backtraces do not show.
    if (const std::string_view whole = heap_.Text(label); whole.ends_with(spelling.name))
      spelling.prefix = {whole.data(), whole.size() - spelling.name.size()};
    return spelling;
  }

  // These two also set the hash of what they return.

  std::string_view FileOf(uintptr_t body) {
    const uintptr_t value = Load(body, layout_.body_paths);
    if (value == paths_) return file_;
    std::string_view file = heap_.Path(value);
    if (file.empty()) file = kUnknownFile;
    file_hash_ = HashText(0, file);
    file_ = file;
    paths_ = value;
    return file;
  }

  Qualifier Qualify(uintptr_t method) {
    const uintptr_t value = method != 0 ? Load(method, layout_.method_class) : 0;
    if (value == class_) return qualifier_;
    const Qualifier qualifier = names_.OfMethodsIn(heap_, value);
    qualifier_hash_ = HashQualifier(qualifier);
    qualifier_ = qualifier;
    class_ = value;
    return qualifier;
  }

  const Heap& heap_;
  const Layout& layout_;
  const Names& names_;
  LineFinder* const find_line_;
  const uintptr_t leaf_;
  const uintptr_t end_;
  uintptr_t next_;
  uintptr_t outermost_entry_ = 0;
  bool ends_run_ = false;
  SourceStack& stack_;
  // The last frame's, which its caller often shares.
  uintptr_t paths_ = 0;
  std::string_view file_;
  uint64_t file_hash_ = HashText(0, {});
  uintptr_t class_ = 0;
  Qualifier qualifier_;
  uint64_t qualifier_hash_ = HashQualifier({});
};

}  // namespace

[[gnu::hot]] AddressRange FindFrames(const Layout& layout, uintptr_t context) {
  const uintptr_t begin = Load(context, layout.context_stack);
  const AddressRange stack = {
      begin, begin + Load<size_t>(context, layout.context_stack_words) * sizeof(uintptr_t)};
  const uintptr_t leaf = Load(context, layout.context_frame);
  if (!IsPlausiblePointer(begin) || !stack.Contains(leaf) ||
      (stack.end - leaf) % layout.frame_size != 0) {
    return {};
  }
  return {leaf, stack.end};
}

[[gnu::hot]] uintptr_t FindBody(const Heap& heap, uintptr_t frame) {
  const Layout& layout = heap.layout();
  const Object code = heap.Find(Load(frame, layout.frame_code));
  if (!heap.IsInternal(code, layout.code_type)) return 0;
  const uintptr_t body = Load(code.address, layout.code_body);
  return IsPlausiblePointer(body) ? body : 0;
}

[[gnu::hot, gnu::flatten]] void AddFrames(const Heap& heap, const Names& names,
                                          LineFinder* find_line, AddressRange frames,
                                          SourceStack& stack) {
  Walker(heap, names, find_line, frames, stack).Walk();
}

}  // namespace profrt::interpreters::ruby
