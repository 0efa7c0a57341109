#include "runtime/unwind/unwinder.h"

#include <optional>
#include <type_traits>

#include "runtime/arch/frame_rule.h"
#include "runtime/base/placement.h"
#include "runtime/libc/modules.h"
#include "runtime/unwind/eh_frame.h"
#include "runtime/unwind/frame_record.h"
#include "runtime/unwind/guesser.h"
#include "runtime/unwind/inference.h"
#include "runtime/unwind/jit_frames.h"
#include "runtime/unwind/link_guesser.h"

namespace profrt {
namespace {

using CallerFinder = std::conditional_t<kHasLinkRegister, LinkGuesser, Guesser>;

// Each walk after the first is for a stack that the one before could not finish.
enum class Pass {
  // Follows only the three registers of a Frame.
  kFast,
  // Recovers every callee-saved register at each step, for the rare rule that needs another.
  kAllRegisters,
  // Also holds the tables of the first frames against their code. Hand-written code has wrong ones,
  // and is found near the leaf.
  kDoubting,
};
constexpr size_t kDoubtedDepth = 4;

class Walker {
 public:
  Walker(const ucontext_t& context, AddressRange stack, Sites& sites, Inference& inference,
         Pass pass)
      : sites_(sites),
        inference_(inference),
        memory_(stack),
        registers_(Registers::Of(context)),
        context_(context),
        pass_(pass) {}

  bool lacked_a_register() const { return lacked_a_register_; }
  bool met_null_return() const { return met_null_return_; }
  bool has_corrected_a_table() const { return has_corrected_a_table_; }

  template <bool kIsFast>
  [[gnu::always_inline]] Walk Run(std::span<uint32_t> ids, NativeFrame* frames) {
    Position at = {Adopt(0)};
    at.site = sites_.Find(at.frame.pc, Sites::Use::kExecuting);
    Keep(at, ids, frames);
    for (;; ++at.depth) {
      if (kIsFast && !LeavePlainFrames(at, ids, frames)) return {at.depth + 1, WalkEnd::kFailed};
      // The later passes need every register.
      const Rule rule =
          kIsFast || at.site.rule() != kInferredRecordRule ? at.site.rule() : Rule::kNoTable;
      if (rule.kind() == Rule::kBottom) {
        met_null_return_ = at.frame.pc + 1 == 0;
        if (!met_null_return_ || !has_followed_record_) return {at.depth, WalkEnd::kWhole};
      }
      if (rule.kind() >= Rule::kNotCode) return {at.depth, WalkEnd::kFailed};
      if (at.depth == ids.size()) return {at.depth, WalkEnd::kTruncated};
      Keep(at, ids, frames);
      if (rule.kind() == Rule::kOutermost) return {at.depth + 1, WalkEnd::kWhole};
      if (const std::optional<WalkEnd> end = LeaveUnusual(rule, at.depth, at.frame))
        return {at.depth + 1, *end};
      at.site = sites_.Find(at.frame.pc, Sites::Use::kCaller);
    }
  }

 private:
  struct Position {
    Frame frame;
    Site site{0};
    size_t depth = 0;
  };

  [[gnu::always_inline]] static void Keep(const Position& at, std::span<uint32_t> ids,
                                          NativeFrame* frames) {
    ids[at.depth] = at.site.id();
    if (frames != nullptr) frames[at.depth] = {at.frame.pc, at.frame.sp};
  }

  // Most of a walk, apart from the rest so that its state stays in registers. False if a step
  // fails.
  [[gnu::hot]] [[gnu::noinline]] bool LeavePlainFrames(Position& position, std::span<uint32_t> ids,
                                                       NativeFrame* frames) {
    Position at = position;
    Rule last = Rule::kOutermost;
    for (; at.site.rule().kind() <= Rule::kFromFramePointer && at.depth < ids.size(); ++at.depth) {
      Keep(at, ids, frames);
      last = at.site.rule();
      if (!last.Step(memory_, at.frame)) [[unlikely]] {
        position.depth = at.depth;
        return false;
      }
      if (at.frame.sp > prefetched_) [[unlikely]]
        Prefetch(at.frame.sp - (kHasLinkRegister ? 0 : sizeof(uintptr_t)));
      at.site = sites_.Find(at.frame.pc, Sites::Use::kCaller);
    }
    position = at;
    if (last == kInferredRecordRule) NoteGuess(position.frame, /*is_from_record=*/true);
    return true;
  }

  // Continues from registers_, whose pc lies `past` bytes beyond the frame's instruction.
  Frame Adopt(uintptr_t past) {
    const Frame frame =
        Frame::At(registers_.Get(kProgramCounter).value_or(0) - past,
                  registers_.Get(kStackPointer).value_or(0),
                  registers_.Get(kFramePointer).value_or(kLostFramePointer), registers_);
    registers_sp_ = frame.sp;
    registers_pc_ = frame.pc;
    was_interrupted_ = past == 0;
    memory_.EnterStack(frame.sp);
    return frame;
  }

  // The page must hold a slot of a live frame: a host may have protected others.
  [[gnu::hot]] [[gnu::noinline]] void Prefetch(uintptr_t slot) {
    const AddressRange part = memory_.KnownPart(slot, Sites::kMaxPrefetched);
    sites_.Prefetch(part);
    prefetched_ = part.end != 0 ? part.end : UINTPTR_MAX;
  }

  // These are empty if the walk goes on.
  [[gnu::noinline]] std::optional<WalkEnd> LeaveUnusual(Rule rule, size_t depth, Frame& frame) {
    // A leaf may have left its caller's stack pointer as it was.
    if (frame.sp != registers_sp_ || (kHasLinkRegister && frame.pc != registers_pc_)) {
      registers_.KeepOnly(pass_ == Pass::kFast ? 0 : kCalleeSavedMask);
      registers_.Set(kProgramCounter, frame.pc + 1);
      registers_.Set(kStackPointer, frame.sp);
      registers_.Set(kFramePointer, frame.fp);
      was_interrupted_ = false;
    }
    if (rule.kind() > Rule::kComplex) return Guess(rule, frame);
    if (pass_ == Pass::kDoubting && depth < kDoubtedDepth) return Doubt(rule, frame);
    // It would only repeat the last pass.
    if (pass_ == Pass::kDoubting && !has_corrected_a_table_) return WalkEnd::kFailed;
    return LeaveByTable(rule, frame);
  }

  std::optional<WalkEnd> LeaveByTable(Rule rule, Frame& frame) {
    if (rule.kind() == Rule::kComplex || !Rule::kHasAllRegisters) return Interpret(frame);
    if (!rule.Step(memory_, frame)) return WalkEnd::kFailed;
    RecoverCalleeSaved(rule, frame.sp, memory_, registers_);
    return std::nullopt;
  }

  std::optional<WalkEnd> Interpret(Frame& frame) {
    const std::optional<Module> module = sites_.ReadableModule(frame.pc);
    if (module && module->ReturnsFromSignal(frame.pc)) return LeaveSignal(frame);
    const UnwindTables tables = module ? module->Tables() : UnwindTables{};
    const std::optional<FrameDescription> description = FindFrameDescription(tables, frame.pc);
    const std::optional<FrameRow> row =
        description ? FindFrameRow(tables, *description, frame.pc) : std::nullopt;
    if (!description || !row) return WalkEnd::kFailed;
    std::optional<Registers> caller = ApplyFrameRow(tables, *row, registers_, memory_);
    if (!caller && pass_ != Pass::kFast) {
      // OpenSSL keeps a frame's address in rax, knowing that its own helpers leave that alone.
      Memory cautious = Cautious(frame.sp);
      caller = ApplyFrameRow(tables, *row, WithScratchRegisters(), cautious);
      if (caller && (caller->Get(kStackPointer) <= frame.sp ||
                     LinkTo(frame.pc, caller->Get(kProgramCounter)) == Inference::Link::kNo)) {
        caller.reset();
      }
    }
    if (!caller) {
      lacked_a_register_ = pass_ == Pass::kFast && !was_interrupted_;
      return WalkEnd::kFailed;
    }
    registers_ = *caller;
    frame = Adopt(description->is_signal_frame ? 0 : 1);
    return std::nullopt;
  }

  std::optional<WalkEnd> LeaveSignal(Frame& frame) {
    const std::optional<Registers> interrupted = LeaveBareSignalReturn(frame.sp, memory_);
    if (!interrupted) return WalkEnd::kFailed;
    registers_ = *interrupted;
    frame = Adopt(0);
    return std::nullopt;
  }

  std::optional<WalkEnd> Doubt(Rule rule, Frame& frame) {
    const Registers registers = WithScratchRegisters();
    const Callee callee = {frame.pc, registers, was_interrupted_, false, true};
    const std::optional<WalkEnd> end = LeaveByTable(rule, frame);
    if (!end && inference_.ArrivalAt(callee.pc + 1) == Inference::Arrival::kTrampoline) return end;
    Memory cautious = Cautious(registers.Get(kStackPointer).value_or(0));
    const std::optional<Caller> caller =
        CallerFinder(sites_, inference_, cautious, callee).FindCallerByCode();
    if (!caller) return end;
    if (!end && LinkTo(callee.pc, frame.pc + 1) >=
                    LinkTo(callee.pc, caller->registers.Get(kProgramCounter))) {
      return end;
    }
    has_corrected_a_table_ = true;
    return Continue(*caller, frame);
  }

  std::optional<WalkEnd> Guess(Rule known, Frame& frame) {
    const bool is_generated = known.kind() == Rule::kGenerated;
    // The loader's entry point, from which libraries' constructors run, has no description.
    if (!is_generated && libc::InitialStackPointer() - frame.sp + 16 <= 32) return WalkEnd::kWhole;
    // A wrong table gives any word for a return address, and mapped data passes for generated code.
    if (!was_interrupted_ && frame.sp != guessed_sp_ &&
        inference_.ArrivalAt(frame.pc + 1) == Inference::Arrival::kNoReturnAddress) {
      return WalkEnd::kFailed;
    }
    if (!is_generated && pass_ == Pass::kFast && LeaveNewByRecord(frame)) return std::nullopt;
    if (pass_ != Pass::kFast) registers_ = WithScratchRegisters();
    const bool is_after_record = frame.sp == guessed_sp_ && was_record_;
    const Callee callee = {frame.pc, registers_, was_interrupted_, is_generated, !is_after_record};
    Memory cautious = Cautious(frame.sp);
    if (const std::optional<Caller> caller = LeaveJitFrame(inference_, cautious, callee))
      return Continue(*caller, frame);
    CallerFinder guesser(sites_, inference_, cautious, callee);
    if (guesser.StartsThread()) return WalkEnd::kWhole;
    const std::optional<Caller> caller = guesser.FindCaller();
    if (inference_.is_spent()) return WalkEnd::kFailed;
    if (!caller) {
      // The ABI marks the end of a chain of frame pointers with 0.
      if (frame.fp == 0 && !is_generated && is_after_record) return WalkEnd::kWhole;
      lacked_a_register_ = pass_ == Pass::kFast && !was_interrupted_ && guesser.needs_registers();
      return WalkEnd::kFailed;
    }
    // Programs such as Chromium have no tables at all, and then need the fast pass for every frame.
    if (guesser.AlwaysLeavesByRecord(*caller)) {
      sites_.Refine(frame.pc, use(), kInferredRecordRule);
    } else if (caller->is_from_record) {
      // Little else confirms a frame record, so what follows it may be junk.
      memory_ = cautious;
    }
    return Continue(*caller, frame);
  }

  // Most addresses that are new and have no table are in the body of a function with a record.
  bool LeaveNewByRecord(Frame& frame) {
    if constexpr (!kHasLinkRegister) {
      const std::optional<AddressRange> segment = sites_.SegmentOfNew(frame.pc);
      if (!segment) return false;
      inference_.code().Trust(*segment);
      if (!FillsRoomBelowRecord(frame, sites_, inference_.code(), memory_)) return false;
      sites_.Refine(frame.pc, use(), kInferredRecordRule);
      if (!kInferredRecordRule.Step(memory_, frame)) return false;
      NoteGuess(frame, /*is_from_record=*/true);
      return true;
    }
    return false;
  }

  Sites::Use use() const { return was_interrupted_ ? Sites::Use::kExecuting : Sites::Use::kCaller; }

  std::optional<WalkEnd> Continue(const Caller& caller, Frame& frame) {
    registers_ = caller.registers;
    frame = Adopt(1);
    NoteGuess(frame, caller.is_from_record);
    return std::nullopt;
  }

  void NoteGuess(const Frame& caller, bool is_from_record) {
    guessed_sp_ = caller.sp;
    was_record_ = is_from_record;
    has_followed_record_ = has_followed_record_ || is_from_record;
  }

  Memory Cautious(uintptr_t sp) const {
    Memory memory = memory_;
    memory.StartGuessing(sp);
    return memory;
  }

  // As if no callee had changed them. What comes of that has to be confirmed.
  Registers WithScratchRegisters() const {
    Registers registers = registers_;
    registers.FillFrom(Registers::Of(context_));
    return registers;
  }

  Inference::Link LinkTo(uintptr_t pc, std::optional<uintptr_t> return_address) {
    return inference_.LinkOf(return_address.value_or(0), pc).kind;
  }

  // Not 0, which would end a chain.
  static constexpr uintptr_t kLostFramePointer = 1;

  Sites& sites_;
  Inference& inference_;
  Memory memory_;
  Registers registers_;  // Those of the frame whose stack pointer is registers_sp_.
  uintptr_t registers_sp_ = 0;
  uintptr_t registers_pc_ = 0;
  const ucontext_t& context_;
  Pass pass_;
  uintptr_t prefetched_ = 0;  // How far up the stack Prefetch() has seen to.
  bool was_interrupted_ = true;
  // The last frame that was found without a table.
  uintptr_t guessed_sp_ = 0;
  bool was_record_ = false;
  bool has_followed_record_ = false;
  bool lacked_a_register_ = false;
  bool met_null_return_ = false;
  bool has_corrected_a_table_ = false;
};

bool DeservesDoubt(const Walker& walker, Walk walk) {
  // Some fibers end with 0, but a wrong table can give that too.
  return walk.end == WalkEnd::kFailed || (walker.met_null_return() && walk.depth <= kDoubtedDepth);
}

[[gnu::noinline]] Walk WalkAgain(const ucontext_t& context, AddressRange stack, Sites& sites,
                                 Inference& inference, std::span<uint32_t> ids, NativeFrame* frames,
                                 Pass pass, Walk last) {
  Walker walker(context, stack, sites, inference, pass);
  const Walk walk = walker.Run<false>(ids, frames);
  // Without a correction, it has written the same ids.
  if (pass == Pass::kDoubting) return walker.has_corrected_a_table() ? walk : last;
  if (!DeservesDoubt(walker, walk)) return walk;
  return WalkAgain(context, stack, sites, inference, ids, frames, Pass::kDoubting, walk);
}

}  // namespace

PROFRT_START_PATH bool PrepareUnwinder() {
  Sites::Prepare();
  return Module::Prepare();
}

[[gnu::hot]] Walk WalkStack(const ucontext_t& context, AddressRange stack, Sites& sites,
                            std::span<uint32_t> ids, NativeFrame* frames) {
  Inference inference(sites);
  Walker walker(context, stack, sites, inference, Pass::kFast);
  const Walk walk = walker.Run<true>(ids, frames);
  if (!DeservesDoubt(walker, walk)) [[likely]]
    return walk;
  const Pass pass = walker.lacked_a_register() ? Pass::kAllRegisters : Pass::kDoubting;
  return WalkAgain(context, stack, sites, inference, ids, frames, pass, walk);
}

}  // namespace profrt
