#include "runtime/arch/arm64/rule.h"

#include <ucontext.h>

#include <algorithm>
#include <csignal>
#include <cstring>

namespace profrt {
namespace {

constexpr int64_t kWord = sizeof(uintptr_t);

}  // namespace

Rule Rule::Of(const FrameRow& row, bool is_signal_frame) {
  const RegisterRule return_address = row.registers[kProgramCounter];
  if (return_address.kind == RegisterRule::kUndefined) return kOutermost;
  const auto base = static_cast<size_t>(row.cfa.value);
  if (is_signal_frame || row.cfa.kind != RegisterRule::kInRegister ||
      (base != kStackPointer && base != kFramePointer) ||
      (static_cast<uint64_t>(row.cfa_offset) & ~kMaxOffset) != 0 ||
      row.registers[kStackPointer].kind != RegisterRule::kUnchanged) {
    return kComplex;
  }
  const Kind kind = base == kStackPointer ? kFromStackPointer : kFromFramePointer;
  const RegisterRule fp = row.registers[kFramePointer];
  const bool keeps_fp = fp.kind == RegisterRule::kUnchanged;
  if (return_address.kind == RegisterRule::kInRegister)
    return return_address.value == kLinkRegister && keeps_fp ? Plain(kind, row.cfa_offset, 0)
                                                             : kComplex;
  const int64_t below = -int64_t{return_address.value};
  const bool is_in_record = fp.kind == RegisterRule::kAtOffset && fp.value == -below - kWord;
  if (return_address.kind != RegisterRule::kAtOffset || below <= 0 || below % kWord != 0 ||
      below / kWord > int64_t{kMaxWordsBelow} || (!keeps_fp && !is_in_record)) {
    return kComplex;
  }
  return Plain(kind, row.cfa_offset, Saved(below, is_in_record));
}

[[gnu::hot]] uint64_t FindLikelyReturnAddresses(uintptr_t begin, uintptr_t end,
                                                const std::array<AddressRange, 2>& ranges) {
  const auto is_in = [](uintptr_t word, AddressRange range) {
    return uint64_t{static_cast<uint32_t>(word - range.begin) < range.end - range.begin};
  };
  uint64_t found = 0;
  for (size_t step = std::min<size_t>((end - begin) / kStackAlignment, 64); step != 0; --step) {
    const uintptr_t word = Memory::At(begin + step * kStackAlignment - kWord);
    found = found << 1 | is_in(word, ranges[0]) | is_in(word, ranges[1]);
  }
  return found;
}

bool IsBareSignalReturn(uintptr_t pc, AddressRange code) {
  constexpr uint64_t kLoadNumber = 0xd2801168;  // mov x8, #139
  constexpr uint64_t kReturn = uint64_t{kSystemCallInstruction} << 32 | kLoadNumber;
  const auto starts_at = [&](uintptr_t address) {
    return code.Contains(address) && code.Contains(address + kWord - 1) &&
           Memory::At(address) == kReturn;
  };
  // A caller's address is one before. An interrupted frame may be at either instruction.
  if (pc % kInstructionSize != 0) return starts_at(pc + 1);
  return starts_at(pc) || starts_at(pc - kInstructionSize);
}

std::optional<Registers> LeaveBareSignalReturn(uintptr_t sp, Memory& memory) {
  // The kernel saves them in the order of their DWARF numbers.
  const uintptr_t saved = sp + sizeof(siginfo_t) + offsetof(ucontext_t, uc_mcontext.regs);
  Registers registers;
  for (size_t number = 0; number < kRegisterCount; ++number) {
    const std::optional<uintptr_t> value = memory.Read(saved + number * kWord);
    if (!value) return std::nullopt;
    registers.Set(number, *value);
  }
  return registers;
}

uintptr_t FindFiberExit() {
  std::array<uintptr_t, 32> stack = {};
  ucontext_t context = {};
  context.uc_stack = {stack.data(), 0, sizeof stack};
  makecontext(
      &context, [] {}, 0);
  return context.uc_mcontext.regs[kLinkRegister];
}

bool IsBoostFiberExit(Bytes code) {
  // mov x0, #0; bl _exit
  uint64_t both = 0;
  if (code.size() >= sizeof both) std::memcpy(&both, code.data(), sizeof both);
  return (both & 0xfc000000ffffffff) == 0x94000000d2800000;
}

}  // namespace profrt
