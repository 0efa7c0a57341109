#include "runtime/unwind/unwinder.h"

#include <optional>

#include "runtime/unwind/eh_frame.h"
#include "runtime/unwind/rule_x86_64.h"

namespace profrt {
namespace {

struct Frame {
  uintptr_t pc;  // Inside the instruction that is executing or calling.
  uintptr_t sp;
  uintptr_t fp;
};

// The hot loop follows only the three registers of a Frame. The rare rule that needs another has
// the walk repeated with `tracks_all`, which recovers every callee-saved register at each step.
class Walker {
 public:
  Walker(const ucontext_t& context, AddressRange stack, Sites& sites, bool tracks_all)
      : sites_(sites),
        memory_(stack),
        registers_(Registers::Of(context)),
        tracks_all_(tracks_all) {}

  bool lacked_a_register() const { return lacked_a_register_; }

  Walk Run(std::span<uint32_t> ids) {
    Frame frame = Adopt(0);
    Site site = sites_.Find(frame.pc, Sites::Use::kExecuting);
    uintptr_t prefetched = 0;
    for (size_t depth = 0;; ++depth) {
      const Rule rule = site.rule();
      if (rule.kind() <= Rule::kFromFramePointer && depth < ids.size()) [[likely]] {
        ids[depth] = site.id();
        if (!LeavePlain(rule, frame)) return {depth + 1, WalkEnd::kFailed};
        if (frame.sp > prefetched) [[unlikely]]
          prefetched = Prefetch(frame.sp - sizeof(uintptr_t));
      } else {
        if (rule.kind() == Rule::kBottom && (frame.pc + 1 != 0 || !memory_.is_guessing()))
          return {depth, WalkEnd::kWhole};
        if (rule.kind() >= Rule::kNotCode) return {depth, WalkEnd::kFailed};
        if (depth == ids.size()) return {depth, WalkEnd::kTruncated};
        ids[depth] = site.id();
        Frame copy = frame;  // Lets `frame` stay in registers.
        if (const std::optional<WalkEnd> end = LeaveUnusual(rule, copy)) return {depth + 1, *end};
        frame = copy;
      }
      site = sites_.Find(frame.pc, Sites::Use::kCaller);
    }
  }

 private:
  // Continues from registers_, whose pc lies `past` bytes beyond the frame's instruction.
  Frame Adopt(uintptr_t past) {
    const Frame frame = {registers_.Get(kProgramCounter).value_or(0) - past,
                         registers_.Get(kStackPointer).value_or(0),
                         registers_.Get(kFramePointer).value_or(0)};
    registers_sp_ = frame.sp;
    was_interrupted_ = past == 0;
    memory_.EnterStack(frame.sp);
    return frame;
  }

  [[gnu::always_inline]] bool LeavePlain(Rule rule, Frame& frame) {
    uintptr_t cfa = frame.sp + rule.cfa_offset();
    if (rule.kind() == Rule::kFromFramePointer) [[unlikely]]
      cfa = frame.fp + rule.cfa_offset();
    const uintptr_t return_slot = cfa - sizeof(uintptr_t);
    const uintptr_t fp_slot = cfa - rule.saved_below(0);
    if (cfa <= frame.sp || !memory_.CanRead(fp_slot, return_slot)) [[unlikely]]
      return false;
    if (tracks_all_) [[unlikely]]
      RecoverCalleeSaved(rule, cfa);
    // Whether a frame saves it cannot be predicted, so this selects and does not branch.
    const uintptr_t fp = frame.fp ^ ((frame.fp ^ Memory::At(fp_slot)) & -uintptr_t{rule.saves(0)});
    frame = {Memory::At(return_slot) - 1, cfa, fp};
    return true;
  }

  // Returns how far up the stack that has seen to. The page must hold a slot of a live frame: a
  // host may have protected others.
  [[gnu::noinline]] uintptr_t Prefetch(uintptr_t slot) {
    const AddressRange part = memory_.KnownPart(slot, Sites::kMaxPrefetched);
    sites_.Prefetch(part);
    return part.end != 0 ? part.end : UINTPTR_MAX;
  }

  [[gnu::noinline]] void RecoverCalleeSaved(Rule rule, uintptr_t cfa) {
    for (size_t i = 1; i < kCalleeSaved.size(); ++i) {
      if (!rule.saves(i)) continue;
      registers_.Set(kCalleeSaved[i], memory_.Read(cfa - rule.saved_below(i)).value_or(0));
    }
  }

  // Empty if the walk goes on.
  [[gnu::noinline]] std::optional<WalkEnd> LeaveUnusual(Rule rule, Frame& frame) {
    if (rule.kind() == Rule::kOutermost) return WalkEnd::kWhole;
    const bool has_moved = frame.sp != registers_sp_;
    if (has_moved) {
      registers_.KeepOnly(tracks_all_ ? kCalleeSavedMask : 0);
      registers_.Set(kProgramCounter, frame.pc + 1);
      registers_.Set(kStackPointer, frame.sp);
      registers_.Set(kFramePointer, frame.fp);
      was_interrupted_ = false;
      has_skipped_ = has_skipped_ || !tracks_all_;
    }
    return rule.kind() == Rule::kComplex ? Interpret(frame) : Guess(rule, frame);
  }

  std::optional<WalkEnd> Interpret(Frame& frame) {
    const std::optional<Module> module = sites_.ReadableModule(frame.pc);
    const UnwindTables tables = module ? module->Tables() : UnwindTables{};
    const std::optional<FrameDescription> description = FindFrameDescription(tables, frame.pc);
    if (!description) return WalkEnd::kFailed;
    const std::optional<FrameRow> row = FindFrameRow(tables, *description, frame.pc);
    const std::optional<Registers> caller =
        row ? ApplyFrameRow(tables, *row, registers_, memory_) : std::nullopt;
    if (!caller) {
      lacked_a_register_ = has_skipped_;
      return WalkEnd::kFailed;
    }
    registers_ = *caller;
    frame = Adopt(description->is_signal_frame ? 0 : 1);
    return std::nullopt;
  }

  std::optional<WalkEnd> Guess(Rule known, Frame& frame) {
    const bool is_in_file = known.kind() == Rule::kNoTable;
    // The loader's entry point, from which libraries' constructors run, has no description.
    if (is_in_file && InitialStackPointer() - frame.sp + 16 <= 32) {
      return WalkEnd::kWhole;
    }
    std::optional<Rule> rule;
    if (was_interrupted_) rule = RuleFromInstructions(frame.pc, registers_);
    if (rule && rule->kind() == Rule::kOutermost) return WalkEnd::kWhole;
    if (!rule) {
      // The ABI marks the end of a chain of frame pointers with 0.
      if (frame.fp == 0 && is_in_file && memory_.is_guessing()) return WalkEnd::kWhole;
      if (frame.fp % sizeof(uintptr_t) != 0) return WalkEnd::kFailed;
      memory_.StartGuessing();
    }
    if (!LeavePlain(rule.value_or(kFramePointerRule), frame)) return WalkEnd::kFailed;
    return std::nullopt;
  }

  Sites& sites_;
  Memory memory_;
  Registers registers_;  // Those of the frame whose stack pointer is registers_sp_.
  uintptr_t registers_sp_ = 0;
  bool tracks_all_;
  bool was_interrupted_ = true;
  bool has_skipped_ = false;
  bool lacked_a_register_ = false;
};

}  // namespace

bool PrepareUnwinder() {
  Sites::Prepare();
  return Module::Prepare();
}

Walk WalkStack(const ucontext_t& context, AddressRange stack, Sites& sites,
               std::span<uint32_t> ids) {
  for (bool tracks_all = false;; tracks_all = true) {
    Walker walker(context, stack, sites, tracks_all);
    const Walk walk = walker.Run(ids);
    if (!walker.lacked_a_register()) return walk;
  }
}

}  // namespace profrt
