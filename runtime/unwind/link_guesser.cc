#include "runtime/unwind/link_guesser.h"

#include <algorithm>

namespace profrt {
namespace {

using Arrival = Inference::Arrival;
using Ending = Inference::Ending;

constexpr uintptr_t kWord = sizeof(uintptr_t);
constexpr uintptr_t kRecordSize = 2 * kWord;
constexpr uintptr_t kMaxSearched = 256 * kWord;

Frame FrameOf(const Callee& callee) {
  Frame frame = {callee.pc, callee.registers.Get(kStackPointer).value_or(0),
                 callee.registers.Get(kFramePointer).value_or(0)};
  if (callee.was_interrupted)
    frame.link = WithoutSignature(callee.registers.Get(kLinkRegister).value_or(0));
  return frame;
}

}  // namespace

LinkGuesser::LinkGuesser(Sites& sites, Inference& inference, Memory& memory, const Callee& callee)
    : sites_(sites),
      inference_(inference),
      memory_(memory),
      callee_(callee),
      frame_(FrameOf(callee)),
      ending_(inference.EndingOf(callee, [] { return false; })) {}

std::optional<Caller> LinkGuesser::Leave(Rule rule) {
  Frame frame = frame_;
  if (!rule.Step(memory_, frame) || frame.sp % kStackAlignment != 0) return std::nullopt;
  Caller caller = {callee_.registers,
                   rule.has_record() && frame.sp - rule.record_below() == frame_.fp};
  // A rule does not say where the others were saved. A function that needs no stack has saved none.
  caller.registers.KeepOnly(frame.sp == frame_.sp ? kCalleeSavedMask : 0);
  caller.registers.Set(kProgramCounter, frame.pc + 1);
  caller.registers.Set(kStackPointer, frame.sp);
  caller.registers.Set(kFramePointer, frame.fp);
  return caller;
}

std::optional<Caller> LinkGuesser::Leave(const Exit& exit) {
  Registers registers = callee_.registers;
  if (!callee_.was_interrupted) registers.Forget(kLinkRegister);
  const std::optional<uintptr_t> sp = exit.stack_pointer.Evaluate(registers, memory_);
  const std::optional<uintptr_t> pc =
      sp >= frame_.sp ? exit.return_address.Evaluate(registers, memory_) : std::nullopt;
  if (!sp || !pc) return std::nullopt;
  Caller caller = {};
  caller.registers.Set(kProgramCounter, WithoutSignature(*pc));
  caller.registers.Set(kStackPointer, *sp);
  for (size_t i = 0; i < kCalleeSaved.size(); ++i) {
    const std::optional<uintptr_t> value = exit.callee_saved[i].Evaluate(registers, memory_);
    if (value) caller.registers.Set(kCalleeSaved[i], *value);
  }
  return caller;
}

std::optional<Caller> LinkGuesser::LeaveByEnding() {
  if (ending_.rule) return Leave(*ending_.rule);
  if (ending_.kind == Ending::kUnknown) return std::nullopt;
  const std::optional<Exit> exit = inference_.FindExit(callee_);
  return exit ? Leave(*exit) : std::nullopt;
}

std::optional<Caller> LinkGuesser::LeaveByEntry(uintptr_t return_address) {
  const std::optional<Rule> rule = inference_.LinkOf(return_address, callee_.pc).rule;
  const std::optional<Caller> caller = rule ? Leave(*rule) : std::nullopt;
  return caller && ReturnAddressOf(*caller) == return_address ? caller : std::nullopt;
}

std::optional<Caller> LinkGuesser::LeaveToRecord(Rule rule) {
  std::optional<Caller> caller = Leave(rule);
  if (!caller) return std::nullopt;
  caller->is_from_record = true;
  const uintptr_t address = ReturnAddressOf(*caller);
  const uintptr_t fp = caller->registers.Get(kFramePointer).value_or(0);
  // Runtimes make return addresses of their own: for an interpreter, and to end a chain.
  if (!IsInFile(address)) return caller;
  const Arrival arrival = inference_.ArrivalAt(address);
  if (fp != 0 && arrival == Arrival::kNoReturnAddress) return std::nullopt;
  if (!callee_.is_generated && arrival == Arrival::kAfterCall &&
      inference_.LinkOf(address, callee_.pc).kind == Link::kNo) {
    return std::nullopt;
  }
  const Rule next = sites_.Find(address - 1, Sites::Use::kCaller).rule();
  if (next.kind() != Rule::kFromStackPointer) return caller;
  // The caller's rule counts from its stack pointer, so it must have a record to count back from.
  const uintptr_t sp = fp + next.record_below() - next.cfa_offset();
  if (next.has_record() && sp >= StackPointerOf(*caller)) {
    caller->registers.Set(kStackPointer, sp);
    return caller;
  }
  // Or else this record is at the top of its frame, as a JIT's is, or the walk meets no call next.
  Frame above = {address - 1, StackPointerOf(*caller), fp};
  const bool fits = next.Step(memory_, above) && IsInFile(above.pc) &&
                    inference_.LinkOf(above.pc + 1, address - 1).kind >= Link::kPossible;
  return fits ? caller : std::nullopt;
}

bool LinkGuesser::IsConfirmed(const Caller& caller) {
  const uintptr_t address = ReturnAddressOf(caller);
  const bool is_sure = ending_.kind != Ending::kDoubtful;
  const bool is_in_file = IsInFile(address);
  if (!is_sure && !is_in_file && !IsNear(address, callee_.pc)) return false;
  const Arrival arrival = inference_.ArrivalAt(address);
  if (arrival != Arrival::kAfterCall) {
    // What a JIT's code returns to cannot always be read, nor need it follow a call.
    return is_sure && (arrival == Arrival::kTrampoline || (caller.is_from_record && !is_in_file));
  }
  const Inference::Finding<Link> link = inference_.LinkOf(address, callee_.pc);
  if (is_sure) return link.kind != Link::kNo || (callee_.is_generated && caller.is_from_record);
  if (link.rule) {
    const std::optional<Caller> by_entry = LeaveByEntry(address);
    return by_entry && StackPointerOf(*by_entry) == StackPointerOf(caller);
  }
  if (!is_in_file || link.kind < Link::kPossible) return false;
  // A jump that gives up no stack may be a tail call, or a switch in the middle of a frame.
  return StackPointerOf(caller) != frame_.sp;
}

// Stacks are littered with the return addresses of calls that are over. This sets `is_unsure` if it
// passed one that may have made the frame, and that is not the record's.
std::optional<Caller> LinkGuesser::SearchForCall(bool& is_unsure) {
  const uintptr_t in_record = WithoutSignature(memory_.Read(frame_.fp + kWord).value_or(0));
  const auto consider = [&](uintptr_t address) -> std::optional<Caller> {
    if (!IsInFile(address) || inference_.ArrivalAt(address) != Arrival::kAfterCall)
      return std::nullopt;
    const Inference::Finding<Link> link = inference_.LinkOf(address, callee_.pc);
    if (link.rule)
      return link.kind == Link::kCertain || !is_unsure ? LeaveByEntry(address) : std::nullopt;
    is_unsure = is_unsure || (link.kind >= Link::kPossible && address != in_record);
    return std::nullopt;
  };
  std::optional<Caller> caller = consider(frame_.link);
  const uintptr_t end = frame_.sp + std::min(frame_.fp + kRecordSize - frame_.sp, kMaxSearched);
  for (uintptr_t slot = frame_.sp; !caller && slot < end && memory_.CanRead(slot); slot += kWord)
    caller = consider(WithoutSignature(Memory::At(slot)));
  return caller;
}

std::optional<Caller> LinkGuesser::FindCallerByCode() {
  const std::optional<Caller> caller = LeaveByEnding();
  return caller && IsConfirmed(*caller) ? caller : std::nullopt;
}

std::optional<Caller> LinkGuesser::FindCaller() {
  const bool returns = ending_.kind == Ending::kReturns;
  if (const std::optional<Caller> caller = FindCallerByCode()) return caller;
  // Its code says that the record is not its own.
  const bool has_no_record = returns && ending_.rule && !ending_.rule->has_record();
  if (has_no_record && !callee_.is_generated) return std::nullopt;
  bool is_unsure = has_no_record;
  if (callee_.is_sp_exact && (callee_.was_interrupted || !callee_.is_generated)) {
    if (const std::optional<Caller> caller = SearchForCall(is_unsure)) return caller;
  }
  if (callee_.was_interrupted && inference_.code().IsOutsideRecord(callee_.pc))
    return LeaveToRecord(Rule::Plain(Rule::kFromStackPointer, 0, 0));
  const std::optional<Caller> caller = LeaveToRecord(kFramePointerRule);
  return caller && (!is_unsure || inference_.FollowsFrameSetup(callee_.pc)) ? caller : std::nullopt;
}

bool LinkGuesser::AlwaysLeavesByRecord(const Caller& caller) const {
  return caller.is_from_record && !callee_.is_generated && ending_.kind == Ending::kReturns &&
         ending_.rule && ending_.rule->record_below() == kRecordSize;
}

}  // namespace profrt
