#include "runtime/unwind/inference.h"

#include "runtime/base/hash.h"
#include "runtime/unwind/code_paths.h"

namespace profrt {
namespace {

using Flow = Instruction::Flow;

enum Question : uint64_t { kEndingHere = 1, kEndingAfterCall, kArrival, kLink, kFrameSetup };

constexpr uintptr_t kLargeFunction = 1 << 14;

StackEffects EffectsOf(CodePaths& paths, const CodePaths::Path& path, StackEffects effects = {}) {
  paths.Replay(path, [&](const Instruction& instruction) { effects.Apply(instruction); });
  return effects;
}

// Where an indirect jump leads, if a register of the frame holds a nearby address for it. GMP
// closes its outer loops that way.
std::optional<uintptr_t> TargetInRegister(const Callee& callee, const Term& operand) {
  const std::optional<uintptr_t> target =
      operand == Term::Of(operand.origin) ? callee.registers.Get(operand.origin) : std::nullopt;
  return target && *target - callee.pc + kLargeFunction < 2 * kLargeFunction ? target
                                                                             : std::nullopt;
}

}  // namespace

template <typename Kind, typename Work>
Inference::Finding<Kind> Inference::Cached(uint64_t key, const Work& work) {
  // A Site has room for a rule and a number.
  if (const std::optional<Site> known = sites_.Recall(key)) {
    const bool has_rule = known->rule().kind() <= Rule::kFromFramePointer;
    return {static_cast<Kind>(known->id()), has_rule ? std::optional(known->rule()) : std::nullopt};
  }
  const Finding<Kind> found = work();
  if (!is_spent())
    sites_.Remember(key, {found.rule.value_or(Rule::kComplex), static_cast<uint32_t>(found.kind)});
  return found;
}

Inference::Ending Inference::SearchExit(const Callee& callee, const StackEffects& initial,
                                        std::optional<Exit>& exit) {
  CodePaths paths(code_, callee.next());
  bool is_doubtful_return = false;
  for (int tries = 0; tries < 8;) {
    const std::optional<CodePaths::Path> path = paths.NextExit();
    if (!path) break;
    const Instruction& last = path->last;
    // A jump through the GOT is a PLT stub's or a tail call. One through a register may be either
    // a tail call or a switch.
    const bool leaves = last.flow == Flow::kReturn || last.slot();
    const bool is_sure = leaves && !path->is_doubtful;
    if (exit && !is_sure && (is_doubtful_return || !leaves)) continue;
    ++tries;
    StackEffects effects = EffectsOf(paths, *path, initial);
    if (!leaves) {
      if (const std::optional<uintptr_t> target = TargetInRegister(callee, effects.Operand(last)))
        paths.Extend(*path, *target);
    }
    if (const std::optional<Exit> found =
            effects.ExitAtEnd(code_.EntersLazyBinding(last) ? 2 : 0)) {
      exit = found;
      is_doubtful_return = leaves;
      if (is_sure) return Ending::kReturns;
    } else if (!exit && last.flow == Flow::kReturn) {
      // It returns to a word that it pushed, which is a jump.
      exit = effects.ExitAtEnd(1);
    }
  }
  return exit ? Ending::kDoubtful : Ending::kUnknown;
}

std::optional<Exit> Inference::FindExit(const Callee& callee) {
  StackEffects initial;
  const uintptr_t distance = callee.registers.Get(kFramePointer).value_or(0) -
                             callee.registers.Get(kStackPointer).value_or(0);
  if (distance <= INT32_MAX) initial.TieFramePointer(static_cast<int32_t>(distance));
  std::optional<Exit> exit;
  SearchExit(callee, initial, exit);
  return exit;
}

Inference::Finding<Inference::Ending> Inference::EndingOf(const Callee& callee,
                                                          absl::FunctionRef<bool()> has_record) {
  const bool was_interrupted = callee.was_interrupted;
  uint64_t key =
      Mix(sites_.Fingerprint(callee.pc), was_interrupted ? kEndingHere : kEndingAfterCall);
  // A JIT reuses its memory. New code is far less likely to have a call end at the same address,
  // and reading each caller's would take a system call.
  if (callee.is_generated && was_interrupted) key = Mix(key, code_.Word(callee.pc));
  return Cached<Ending>(key, [&]() -> Finding<Ending> {
    if (const std::optional<Module> module = sites_.ReadableModule(callee.pc))
      code_.Trust(module->CodeSegment(callee.pc).value_or(Module::Segment{}).range);
    if (has_record()) return {Ending::kReturns, kFramePointerRule};
    std::optional<Exit> exit;
    Ending ending = SearchExit(callee, {}, exit);
    if (was_interrupted && code_.IsAfterClone(callee.pc)) ending = Ending::kMayStartThread;
    if (!was_interrupted && exit && code_.MayLieBetweenFunctions(callee.next()))
      ending = Ending::kDoubtful;
    return {ending, exit ? exit->AsRule() : std::nullopt};
  });
}

std::optional<Instruction> Inference::CallBefore(uintptr_t return_address, size_t length) {
  const std::optional<Instruction> call = code_.At(return_address - length);
  const bool is_call = call && call->length == length &&
                       (call->flow == Flow::kIndirectCall ||
                        (call->flow == Flow::kCall && code_.CanRead(call->target())));
  return is_call ? call : std::nullopt;
}

Inference::Arrival Inference::ArrivalAt(uintptr_t return_address) {
  const uintptr_t pc = return_address - 1;
  const auto work = [&] {
    if (Sites::IsFiberExit(return_address)) return Arrival::kTrampoline;
    if (const std::optional<Module> module = sites_.ReadableModule(pc)) {
      const std::optional<Module::Segment> segment = module->CodeSegment(pc);
      if (!segment) return Arrival::kNoReturnAddress;
      code_.Trust(segment->range);
      if (module->ReturnsFromSignal(pc)) return Arrival::kTrampoline;
      const std::optional<FrameDescription> frame = FindFrameDescription(module->Tables(), pc);
      if (frame && frame->is_signal_frame) return Arrival::kTrampoline;
    }
    if (!code_.CanRead(pc)) return Arrival::kUnreadable;
    for (size_t length = kShortestCall; length <= kLongestCall; ++length) {
      if (CallBefore(return_address, length)) return Arrival::kAfterCall;
    }
    return Arrival::kNoReturnAddress;
  };
  return Cached<Arrival>(Mix(sites_.Fingerprint(pc), kArrival),
                         [&] {
                           return Finding<Arrival>{work(), std::nullopt};
                         })
      .kind;
}

Inference::Finding<Inference::Link> Inference::FollowCall(const Instruction& call, uintptr_t pc) {
  const std::optional<uintptr_t> slot = call.slot();
  if (call.flow == Flow::kIndirectCall && !slot) return {Link::kPossible, std::nullopt};
  const uintptr_t target = slot ? code_.Word(*slot) : call.target();
  CodePaths paths(code_, target);
  if (const std::optional<CodePaths::Path> path = paths.To(pc)) {
    return {path->is_doubtful ? Link::kPossible : Link::kCertain,
            EffectsOf(paths, *path).RuleSinceEntry()};
  }
  // The slot may have held another function then.
  if (paths.is_exhausted()) return {slot ? Link::kUnlikely : Link::kNo, std::nullopt};
  // The way may lie through a switch, or be too long to follow.
  return {pc - target < kLargeFunction ? Link::kPossible : Link::kUnlikely, std::nullopt};
}

Inference::Finding<Inference::Link> Inference::LinkOf(uintptr_t return_address, uintptr_t pc) {
  const uint64_t key =
      Mix(Mix(sites_.Fingerprint(pc), kLink), sites_.Fingerprint(return_address - 1));
  return Cached<Link>(key, [&] {
    // Read backwards, the same bytes can be the end of several instructions.
    Finding<Link> best = {Link::kNo, std::nullopt};
    for (size_t length = kShortestCall; length <= kLongestCall; ++length) {
      const std::optional<Instruction> call = CallBefore(return_address, length);
      const Finding<Link> found = call ? FollowCall(*call, pc) : best;
      if (found.kind > best.kind) best = found;
      if (best.kind == Link::kCertain) break;
    }
    return best;
  });
}

bool Inference::FollowsFrameSetup(uintptr_t pc) {
  const auto work = [&]() -> Finding<bool> {
    const std::optional<uintptr_t> setup = code_.FindFrameSetup(pc);
    const std::optional<CodePaths::Path> path =
        setup ? CodePaths(code_, *setup).To(pc) : std::nullopt;
    // Padding before a loop makes a path doubtful too, but only a leaf is mistaken for the end of
    // the function before it.
    return {path && (!path->is_doubtful || path->last.address != pc), std::nullopt};
  };
  return Cached<bool>(Mix(sites_.Fingerprint(pc), kFrameSetup), work).kind;
}

}  // namespace profrt
