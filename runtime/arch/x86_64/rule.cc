#include "runtime/arch/x86_64/rule.h"

#include <emmintrin.h>
#include <ucontext.h>

#include <algorithm>
#include <array>
#include <initializer_list>

namespace profrt {
namespace {

constexpr int64_t kWord = sizeof(uintptr_t);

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
  // Hand-written code may save a scratch register because its caller's frame depends on it.
  for (size_t number = 0; number < kProgramCounter; ++number) {
    if ((kCalleeSavedMask >> number & 1) == 0 &&
        row.registers[number].kind > RegisterRule::kUndefined) {
      return kComplex;
    }
  }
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

void RecoverCalleeSaved(Rule rule, uintptr_t cfa, Memory& memory, Registers& registers) {
  for (size_t i = 0; i < kCalleeSaved.size(); ++i) {
    if (rule.saves(i))
      registers.Set(kCalleeSaved[i], memory.Read(cfa - rule.saved_below(i)).value_or(0));
  }
}

[[gnu::hot]] [[gnu::no_sanitize_address]] uint64_t FindLikelyReturnAddresses(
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

bool IsBareSignalReturn(uintptr_t pc, AddressRange code) {
  constexpr uint64_t kReturn = 0x0f0000000fc0c748;  // mov $15, %rax; and half of a syscall.
  // A caller's address is one before. An interrupted frame may be at either instruction.
  return std::ranges::any_of(std::array{pc + 1, pc, pc - 7}, [&](uintptr_t start) {
    return code.Contains(start) && code.Contains(start + kWord) && Memory::At(start) == kReturn &&
           Memory::At(start + 1) >> 56 == 0x05;
  });
}

std::optional<Registers> LeaveBareSignalReturn(uintptr_t sp, Memory& memory) {
  const uintptr_t saved = sp + offsetof(ucontext_t, uc_mcontext.gregs);
  if (!memory.CanRead(saved, saved + REG_RIP * kWord)) return std::nullopt;
  return Registers::Of(*reinterpret_cast<const ucontext_t*>(sp));
}

uintptr_t FindFiberExit() {
  std::array<uintptr_t, 32> stack = {};
  ucontext_t context = {};
  context.uc_stack = {stack.data(), 0, sizeof stack};
  makecontext(
      &context, [] {}, 0);
  // musl has no makecontext.
  const auto* const top = reinterpret_cast<const uintptr_t*>(context.uc_mcontext.gregs[REG_RSP]);
  return top != nullptr ? *top : 0;
}

bool IsBoostFiberExit(Bytes code) {
  const auto skip = [&](std::initializer_list<uint8_t> start, size_t operand_size = 0) {
    if (code.size() < start.size() + operand_size ||
        !std::ranges::equal(start, code.first(start.size()))) {
      return false;
    }
    code = code.subspan(start.size() + operand_size);
    return true;
  };
  // Builds for shadow stacks come by way of these two.
  skip({0xff, 0xe5, 0xff, 0xe3});  // jmp *%rbp; jmp *%rbx
  skip({0xf3, 0x0f, 0x1e, 0xfa});  // endbr64
  // xor %rdi, %rdi; call _exit; hlt
  return skip({0x48, 0x31, 0xff}) && skip({0xe8}, sizeof(int32_t)) && skip({0xf4});
}

}  // namespace profrt
