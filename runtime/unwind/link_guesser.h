// Finds the caller of a frame that no unwind table describes, on a processor whose calls leave
// their return address in a link register. It is used as guesser.h is, and tries the same three
// ways.
//
// Two things differ. In a frame that was interrupted, that register may hold the return address, or
// only that of a call of its own that is over. And a frame record may lie anywhere in its frame, so
// it does not give the caller's stack pointer: that is found from the caller's own record.
//
// Signal safety: every method may be called in a handler or a fresh child.
#ifndef PROFRT_RUNTIME_UNWIND_LINK_GUESSER_H_
#define PROFRT_RUNTIME_UNWIND_LINK_GUESSER_H_

#include <cstdint>
#include <optional>

#include "runtime/unwind/caller.h"
#include "runtime/unwind/inference.h"
#include "runtime/unwind/memory.h"

namespace profrt {

// Lasts for one frame.
class LinkGuesser {
 public:
  // `memory` must be guessing.
  LinkGuesser(Sites& sites, Inference& inference, Memory& memory, const Callee& callee);

  // Tables describe a new thread's first frame.
  static bool StartsThread() { return false; }
  bool needs_registers() const {
    return ending_.kind != Inference::Ending::kUnknown && !ending_.rule;
  }
  std::optional<Caller> FindCaller();
  bool AlwaysLeavesByRecord(const Caller& caller) const;
  std::optional<Caller> FindCallerByCode();

 private:
  using Link = Inference::Link;

  std::optional<Caller> Leave(Rule rule);
  std::optional<Caller> Leave(const Exit& exit);
  std::optional<Caller> LeaveByEnding();
  // For a rule that gives the caller's return address and frame pointer, but not its stack pointer.
  std::optional<Caller> LeaveToRecord(Rule rule);
  // The caller, if the call before `return_address` leads here with a frame that returns to it.
  std::optional<Caller> LeaveByEntry(uintptr_t return_address);
  bool IsConfirmed(const Caller& caller);
  std::optional<Caller> SearchForCall(bool& is_unsure);

  Sites& sites_;
  Inference& inference_;
  Memory& memory_;
  const Callee& callee_;
  Frame frame_;
  Inference::Finding<Inference::Ending> ending_;
};

}  // namespace profrt

#endif  // PROFRT_RUNTIME_UNWIND_LINK_GUESSER_H_
