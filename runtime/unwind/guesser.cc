#include "runtime/unwind/guesser.h"

#include <algorithm>

#include "runtime/unwind/frame_record.h"

namespace profrt {
namespace {

using Arrival = Inference::Arrival;
using Ending = Inference::Ending;

constexpr uintptr_t kWord = sizeof(uintptr_t);

}  // namespace

Guesser::Guesser(Sites& sites, Inference& inference, Memory& memory, const Callee& callee)
    : sites_(sites),
      inference_(inference),
      memory_(memory),
      callee_(callee),
      sp_(callee.registers.Get(kStackPointer).value_or(0)),
      fp_(callee.registers.Get(kFramePointer).value_or(0)),
      ending_(inference.EndingOf(callee, [this] {
        const Frame frame = {callee_.pc, sp_, fp_};
        return callee_.is_generated
                   ? IsAloneBelowRecord(frame, true, sites_, memory_)
                   : FillsRoomBelowRecord(frame, sites_, inference_.code(), memory_);
      })) {}

// The JVM's compiled code saves the frame pointer as if for a record, and then leaves it alone.
// Under an interpreted callee, that copy lies somewhat above where the rule has it.
bool Guesser::HasOnlySavedFramePointer(Rule rule) {
  if (rule.kind() != Rule::kFromStackPointer) return false;
  const uintptr_t first = sp_ + rule.cfa_offset() - rule.saved_below(0);
  for (uintptr_t slot = first; slot < std::min(fp_, first + kMaxSearched); slot += kWord) {
    if (memory_.Read(slot) != fp_) continue;
    const uintptr_t above = memory_.Read(slot + kWord).value_or(0);
    if (IsNear(above, callee_.pc) && inference_.ArrivalAt(above) == Arrival::kAfterCall)
      return true;
  }
  return false;
}

bool Guesser::StartsThread() const {
  return ending_.kind == Ending::kMayStartThread && callee_.registers.Get(kResultRegister) == 0;
}

std::optional<Caller> Guesser::Leave(Rule rule) {
  const uintptr_t cfa = (rule.kind() == Rule::kFromFramePointer ? fp_ : sp_) + rule.cfa_offset();
  const std::optional<uintptr_t> pc =
      cfa > sp_ && cfa % kWord == 0 ? memory_.Read(cfa - kWord) : std::nullopt;
  if (!pc) return std::nullopt;
  Caller caller = {callee_.registers, rule.saves(0) && cfa - rule.saved_below(0) == fp_ &&
                                          rule.saved_below(0) == 2 * kWord};
  caller.registers.KeepOnly(kCalleeSavedMask);
  caller.registers.Set(kProgramCounter, *pc);
  caller.registers.Set(kStackPointer, cfa);
  RecoverCalleeSaved(rule, cfa, memory_, caller.registers);
  return caller;
}

std::optional<Caller> Guesser::Leave(const Exit& exit) {
  const std::optional<uintptr_t> slot = exit.return_slot.Evaluate(callee_.registers, memory_);
  const std::optional<uintptr_t> pc = slot && *slot >= sp_ ? memory_.Read(*slot) : std::nullopt;
  if (!pc) return std::nullopt;
  Caller caller = {};
  caller.registers.Set(kProgramCounter, *pc);
  caller.registers.Set(kStackPointer, *slot + kWord);
  for (size_t i = 0; i < kCalleeSaved.size(); ++i) {
    const std::optional<uintptr_t> value =
        exit.callee_saved[i].Evaluate(callee_.registers, memory_);
    if (value) caller.registers.Set(kCalleeSaved[i], *value);
  }
  caller.is_from_record =
      *slot == fp_ + kWord && caller.registers.Get(kFramePointer) == memory_.Read(fp_);
  return caller;
}

std::optional<Caller> Guesser::LeaveByEnding() {
  if (ending_.rule) return Leave(*ending_.rule);
  if (ending_.kind == Ending::kUnknown) return std::nullopt;
  const std::optional<Exit> exit = inference_.FindExit(callee_);
  return exit ? Leave(*exit) : std::nullopt;
}

// Stacks are littered with the return addresses of calls that are over.
bool Guesser::IsConfirmed(const Caller& caller) {
  const uintptr_t address = ReturnAddressOf(caller);
  const bool is_sure = ending_.kind != Ending::kDoubtful;
  // An interpreter's stack is full of pointers, and data can look like a call.
  const bool is_in_file = IsInFile(address);
  if (!is_sure && !is_in_file && !IsNear(address, callee_.pc)) return false;
  const Arrival arrival = inference_.ArrivalAt(address);
  if (arrival != Arrival::kAfterCall) return is_sure && arrival == Arrival::kTrampoline;
  const Inference::Finding<Link> link = inference_.LinkOf(address, callee_.pc);
  if (is_sure) return link.kind != Link::kNo;
  if (!link.rule) return is_in_file && link.kind >= Link::kPossible;
  const std::optional<Caller> by_entry = Leave(*link.rule);
  return by_entry && StackPointerOf(*by_entry) == StackPointerOf(caller);
}

bool Guesser::IsSoundRecord(const Caller& caller) {
  const uintptr_t address = ReturnAddressOf(caller);
  // Runtimes push return addresses of their own making: for an interpreter, and to end a chain.
  return caller.registers.Get(kFramePointer) == 0 || !IsInFile(address) ||
         inference_.ArrivalAt(address) != Arrival::kNoReturnAddress;
}

std::optional<Caller> Guesser::SearchStack(bool& is_unsure) {
  const uintptr_t end = sp_ + std::min(fp_ + 2 * kWord - sp_, kMaxSearched);
  for (uintptr_t slot = sp_; slot < end && memory_.CanRead(slot); slot += kWord) {
    const uintptr_t address = Memory::At(slot);
    if (!sites_.IsCodeInFile(address)) continue;
    const Inference::Finding<Link> link = inference_.LinkOf(address, callee_.pc);
    if (!link.rule) {
      is_unsure = is_unsure || (link.kind >= Link::kPossible && slot != fp_ + kWord);
      continue;
    }
    const std::optional<Caller> caller = Leave(*link.rule);
    // A doubtful path may have run through the end of the real caller.
    if (caller && StackPointerOf(*caller) == slot + kWord &&
        (link.kind == Link::kCertain || !is_unsure))
      return caller;
  }
  return std::nullopt;
}

std::optional<Caller> Guesser::FindCallerByCode() {
  const std::optional<Caller> caller = LeaveByEnding();
  return caller && IsConfirmed(*caller) ? caller : std::nullopt;
}

std::optional<Caller> Guesser::FindCaller() {
  const bool returns = ending_.kind >= Ending::kReturns;
  if (!callee_.is_sp_exact) {
    // Only a function that returns with the frame pointer untouched is known to have no record.
    const bool has_no_record = returns && ending_.rule && !ending_.rule->saves(0);
    if (has_no_record) return FindCallerByCode();
    if (callee_.is_generated) {
      if (returns && ending_.rule && HasOnlySavedFramePointer(*ending_.rule)) return std::nullopt;
      const std::optional<Caller> caller = Leave(kFramePointerRule);
      return caller && IsSoundRecord(*caller) ? caller : std::nullopt;
    }
  }
  const std::optional<Caller> by_code = LeaveByEnding();
  if (by_code && (by_code->is_from_record ? IsSoundRecord(*by_code) : IsConfirmed(*by_code)))
    return by_code;

  bool is_unsure = false;
  if (callee_.is_sp_exact) {
    if (const std::optional<Caller> caller = SearchStack(is_unsure)) return caller;
    // Its code says that the record is not its own. What is cached of a JIT's may be out of date.
    if (returns && !callee_.is_generated) return std::nullopt;
    is_unsure = is_unsure || returns;
  }
  const std::optional<Caller> caller = Leave(kFramePointerRule);
  if (!caller || !IsSoundRecord(*caller)) return std::nullopt;
  const uintptr_t address = ReturnAddressOf(*caller);
  if (!callee_.is_generated && IsInFile(address) &&
      inference_.ArrivalAt(address) == Arrival::kAfterCall &&
      inference_.LinkOf(address, callee_.pc).kind == Link::kNo) {
    return std::nullopt;
  }
  return !is_unsure || inference_.FollowsFrameSetup(callee_.pc) ? caller : std::nullopt;
}

}  // namespace profrt
