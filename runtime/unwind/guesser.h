// Finds the caller of a frame that no unwind table describes, or says that it cannot be sure.
//
// A frame pointer alone will not do: a function that keeps none leaves its caller's in place, and
// following that drops the caller without a trace. So the ways are tried in this order:
//
//   1. Read the code on to its return, and take the word that it would return to.
//   2. Find a call on the stack whose target leads here, with a frame of just this size.
//   3. Follow the frame pointer, if nothing says that it is another frame's.
//
// This is for a processor whose calls push their return address. link_guesser.h is for the others.
//
// Signal safety: every method may be called in a handler or a fresh child.
#ifndef PROFRT_RUNTIME_UNWIND_GUESSER_H_
#define PROFRT_RUNTIME_UNWIND_GUESSER_H_

#include <cstdint>
#include <optional>

#include "runtime/unwind/caller.h"
#include "runtime/unwind/inference.h"
#include "runtime/unwind/memory.h"

namespace profrt {

// Lasts for one frame.
class Guesser {
 public:
  // `memory` must be guessing.
  Guesser(Sites& sites, Inference& inference, Memory& memory, const Callee& callee);

  // Whether it is a new thread's first frame.
  bool StartsThread() const;
  // Whether its way out may depend on more than the stack and frame pointers.
  bool needs_registers() const {
    return ending_.kind != Inference::Ending::kUnknown && !ending_.rule;
  }
  std::optional<Caller> FindCaller();
  // Whether `caller` shows that this address always leaves by its frame record.
  bool AlwaysLeavesByRecord(const Caller& caller) const {
    return caller.is_from_record && !callee_.is_generated &&
           ending_.kind == Inference::Ending::kReturns && ending_.rule && ending_.rule->saves(0);
  }
  // Only the first way, for a frame whose table may be wrong.
  std::optional<Caller> FindCallerByCode();

 private:
  using Link = Inference::Link;

  bool HasOnlySavedFramePointer(Rule rule);
  std::optional<Caller> Leave(Rule rule);
  std::optional<Caller> Leave(const Exit& exit);
  std::optional<Caller> LeaveByEnding();
  bool IsConfirmed(const Caller& caller);
  bool IsSoundRecord(const Caller& caller);
  // Sets `is_unsure` if it passed a call that may have made this frame.
  std::optional<Caller> SearchStack(bool& is_unsure);

  Sites& sites_;
  Inference& inference_;
  Memory& memory_;
  const Callee& callee_;
  uintptr_t sp_;
  uintptr_t fp_;
  Inference::Finding<Inference::Ending> ending_;
};

}  // namespace profrt

#endif  // PROFRT_RUNTIME_UNWIND_GUESSER_H_
