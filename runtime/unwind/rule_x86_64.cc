#include "runtime/unwind/rule_x86_64.h"

#include <emmintrin.h>
#include <ucontext.h>

#include <array>

namespace profrt {
namespace {

constexpr int64_t kWord = sizeof(uintptr_t);
constexpr Rule kAtEntry = Rule::Plain(Rule::kFromStackPointer, kWord, 0);
constexpr Rule kAfterPush = Rule::Plain(Rule::kFromStackPointer, 2 * kWord, 1);

// Machine code in memory order, and which of its bytes matter.
struct Pattern {
  uint64_t bytes;
  uint64_t mask;
  Rule rule;
  constexpr bool Matches(uint64_t code) const { return (code & mask) == bytes; }
};

constexpr std::array<Pattern, 8> kPatterns = {{
    {0xc3, 0xff, kAtEntry},              // ret
    {0xfa1e0ff3, 0xffffffff, kAtEntry},  // endbr64
    {0x25ff, 0xffff, kAtEntry},          // jmp *x(%rip)
    {0x25fff2, 0xffffff, kAtEntry},      // bnd jmp *x(%rip)
    {0xe5894855, 0xffffffff, kAtEntry},  // push %rbp; mov %rsp, %rbp, in both encodings
    {0xec8b4855, 0xffffffff, kAtEntry},
    {0xe58948, 0xffffff, kAfterPush},  // mov %rsp, %rbp
    {0xec8b48, 0xffffff, kAfterPush},
}};

// lld describes none of its PLT. A stub that is not bound yet pushes its number and jumps to the
// PLT's header, which pushes once more. Each pattern starts `behind` bytes before the pc.
struct LazyStep {
  uintptr_t behind;
  Pattern pattern;
};
constexpr Rule kWithOneWord = Rule::Plain(Rule::kFromStackPointer, 2 * kWord, 0);
constexpr Rule kWithTwoWords = Rule::Plain(Rule::kFromStackPointer, 3 * kWord, 0);
constexpr std::array<LazyStep, 6> kLazySteps = {{
    {6, {0x00680000000025ff, 0x00ff00000000ffff, kAtEntry}},  // jmp *x(%rip); push $n
    {11, {0x00680000000025ff, 0x00ff00000000ffff, kWithOneWord}},
    {4, {0x68fa1e0ff3, 0xffffffffff, kAtEntry}},  // endbr64; push $n
    {9, {0x68fa1e0ff3, 0xffffffffff, kWithOneWord}},
    {0, {0x25ff0000000035ff, 0xffff00000000ffff, kWithOneWord}},  // push x(%rip); jmp *y(%rip)
    {6, {0x25ff0000000035ff, 0xffff00000000ffff, kWithTwoWords}},
}};

// glibc ends the description of clone before its system call, which returns in two threads:
// test %rax, %rax; jl error; jz child; ret
constexpr Pattern kAfterClone = {0xc30074007cc08548, 0xff00ff00ffffffff, kAtEntry};
// The offsets of the system call and of the instructions above.
constexpr std::array<int, 4> kCloneOffsets = {0, 3, 5, -2};

}  // namespace

Rule Rule::Of(const FrameRow& row, bool is_signal_frame) {
  const RegisterRule return_address = row.registers[kProgramCounter];
  if (return_address.kind == RegisterRule::kUndefined) return kOutermost;
  const auto base = static_cast<size_t>(row.cfa.value);
  const bool is_plain = !is_signal_frame && row.cfa.kind == RegisterRule::kInRegister &&
                        (base == kStackPointer || base == kFramePointer) &&
                        (static_cast<uint64_t>(row.cfa_offset) & ~kMaxOffset) == 0 &&
                        return_address.kind == RegisterRule::kAtOffset &&
                        return_address.value == -kWord &&
                        row.registers[kStackPointer].kind == RegisterRule::kUnchanged;
  if (!is_plain) return kComplex;
  uint64_t slots = 0;
  for (size_t i = 0; i < kCalleeSaved.size(); ++i) {
    const RegisterRule rule = row.registers[kCalleeSaved[i]];
    if (rule.kind == RegisterRule::kUnchanged) continue;
    const int64_t slot = -(rule.value / kWord) - 1;
    if (rule.kind != RegisterRule::kAtOffset || rule.value % kWord != 0 || slot < 1 || slot > 7) {
      return kComplex;
    }
    slots |= static_cast<uint64_t>(slot) << 3 * i;
  }
  return Plain(base == kStackPointer ? kFromStackPointer : kFromFramePointer, row.cfa_offset,
               slots);
}

std::optional<Rule> RuleFromInstructions(uintptr_t pc, const Registers& registers) {
  Memory code({});
  const std::optional<uint64_t> here = code.Read(pc);
  if (!here) return std::nullopt;
  for (const auto& [behind, pattern] : kLazySteps) {
    constexpr uintptr_t kStubSize = 16;
    if (pc % kStubSize != behind) continue;
    if (pattern.Matches(code.Read(pc - behind).value_or(0))) return pattern.rule;
  }
  for (const Pattern& pattern : kPatterns) {
    if (pattern.Matches(*here)) return pattern.rule;
  }
  for (const int offset : kCloneOffsets) {
    if (kAfterClone.Matches(code.Read(pc - offset).value_or(0))) {
      return registers.Get(kRax) == 0 ? Rule::kOutermost : kAfterClone.rule;
    }
  }
  return std::nullopt;
}

[[gnu::no_sanitize_address]] uint64_t FindLikelyReturnAddresses(
    uintptr_t begin, uintptr_t end, const std::array<AddressRange, 2>& ranges) {
  // SSE2 compares only signed numbers, so both sides are moved by half their range.
  const auto biased = [](uintptr_t value) {
    return _mm_set1_epi32(static_cast<int>(value ^ 1U << 31));
  };
  const auto in = [&](__m128i halves, AddressRange range) {
    return _mm_cmplt_epi32(_mm_sub_epi32(halves, biased(range.begin)),
                           biased(range.end - range.begin));
  };
  const auto [first, second] = ranges;
  constexpr size_t kLanes = 4;
  const auto* const steps = reinterpret_cast<const __m128*>(begin);
  uint64_t found = 0;
  for (size_t at = std::min<size_t>((end - begin) / kStackAlignment, 64) & -kLanes; at != 0;
       at -= kLanes) {
    const __m128i halves =
        _mm_castps_si128(_mm_movelh_ps(_mm_unpackhi_ps(steps[at - 4], steps[at - 3]),
                                       _mm_unpackhi_ps(steps[at - 2], steps[at - 1])));
    found = found << kLanes |
            _mm_movemask_ps(_mm_castsi128_ps(_mm_or_si128(in(halves, first), in(halves, second))));
  }
  return found;
}

uintptr_t FindFiberExit() {
  std::array<uintptr_t, 32> stack = {};
  ucontext_t context = {};
  context.uc_stack = {stack.data(), 0, sizeof stack};
  makecontext(
      &context, [] {}, 0);
  return *reinterpret_cast<const uintptr_t*>(context.uc_mcontext.gregs[REG_RSP]);
}

}  // namespace profrt
