// What machine code says of a frame that no unwind table describes. The answers are cached, so the
// code is read once.
//
// Signal safety: every method may be called in a handler or a fresh child.
#ifndef PROFRT_RUNTIME_UNWIND_INFERENCE_H_
#define PROFRT_RUNTIME_UNWIND_INFERENCE_H_

#include <cstdint>
#include <optional>

#include "absl/functional/function_ref.h"
#include "runtime/arch/frame_rule.h"
#include "runtime/arch/machine_code.h"
#include "runtime/unwind/sites.h"

namespace profrt {

struct Callee {
  // Where its code goes on.
  uintptr_t next() const { return was_interrupted ? pc : pc + 1; }

  uintptr_t pc;
  const Registers& registers;  // They include the stack and frame pointers.
  bool was_interrupted;
  bool is_generated;
  // Not after a frame record: some runtimes' functions pop their own arguments.
  bool is_sp_exact;
};

// Lasts for one stack. A `pc` is the interrupted instruction or a return address minus one.
class Inference {
 public:
  // An answer, with the plain rule that goes with it if there is one.
  template <typename Kind>
  struct Finding {
    Kind kind;
    std::optional<Rule> rule;
  };

  // How a function goes on to give up its frame.
  enum class Ending : uint8_t {
    kUnknown,
    kDoubtful,  // By a jump that may be a switch's, or past a call that may never return.
    kReturns,
    kMayStartThread,  // At the end of clone, where the new thread has no caller.
  };

  // What a word from the stack points at.
  enum class Arrival : uint8_t {
    kNoReturnAddress,
    kUnreadable,  // As a JIT's code under a protection key is.
    kAfterCall,
    kTrampoline,  // What a signal handler or a fiber returns to.
  };

  // Whether the call before a return address leads to a frame, from least to most likely.
  enum class Link : uint8_t { kNo, kUnlikely, kPossible, kCertain };

  explicit Inference(Sites& sites) : sites_(sites) {}

  // Without a rule, FindExit() has the way out.
  // `has_record` may spare the reading, by knowing that the frame pointer is this frame's.
  Finding<Ending> EndingOf(const Callee& callee, absl::FunctionRef<bool()> has_record);
  // Not cached, and true only of this sample.
  std::optional<Exit> FindExit(const Callee& callee);

  Arrival ArrivalAt(uintptr_t return_address);
  // The rule is that of the frame at `pc`, had that call made it.
  Finding<Link> LinkOf(uintptr_t return_address, uintptr_t pc);
  // Whether code that sets the frame pointer leads to `pc`.
  bool FollowsFrameSetup(uintptr_t pc);

  // For the shortcuts of a `has_record`.
  CodeReader& code() { return code_; }

  // Whether no more code may be read, so that the last answers may be wrong.
  bool is_spent() const { return code_.is_spent(); }

 private:
  template <typename Kind, typename Work>
  Finding<Kind> Cached(uint64_t key, const Work& work);

  Ending SearchExit(const Callee& callee, const StackEffects& initial, std::optional<Exit>& exit);
  std::optional<Instruction> CallBefore(uintptr_t return_address, size_t length);
  Finding<Link> FollowCall(const Instruction& call, uintptr_t pc);

  Sites& sites_;
  CodeReader code_;
};

}  // namespace profrt

#endif  // PROFRT_RUNTIME_UNWIND_INFERENCE_H_
