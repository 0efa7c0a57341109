#include "runtime/arch/context.h"

#include <algorithm>
#include <cerrno>

#include "runtime/arch/arm64/peek.h"

asm(R"(
  .pushsection .text.hot, "ax"
  .globl ProfrtPeek, ProfrtPeekLoad
  .hidden ProfrtPeek, ProfrtPeekLoad
  .type ProfrtPeek, %function
  .p2align 4
ProfrtPeek:
  .cfi_startproc
  hint #34  // bti c
  mov x1, x0
  mov w0, #0
ProfrtPeekLoad:
  ldr w0, [x1]
  ret
  .cfi_endproc
  .size ProfrtPeek, . - ProfrtPeek
  .popsection
)");

namespace profrt {
namespace {

constexpr size_t kNumberRegister = 8;
constexpr uint64_t kUnknownArgument = -1;

constexpr uint32_t kMark = 0x70727274;
constinit thread_local uint32_t mark = kMark;

// The register that `mov` or `sxtw` copies, if it is one of those.
std::optional<size_t> SourceOfCopy(uint32_t code) {
  if ((code & 0x7fe0ffe0) == 0x2a0003e0) return code >> 16 & 31;
  if ((code & 0xfffffc00) == 0x93407c00) return code >> 5 & 31;
  return std::nullopt;
}

// The result has replaced the first argument. But libc loads that just before the call, from a
// register or a structure that still holds it.
uint64_t LostArgument(const ucontext_t& context) {
  constexpr size_t kMaxSetup = 10;
  uint32_t changed = 1U << kResultRegister | 1U << kStackPointer;
  for (size_t back = 2; back < kMaxSetup; ++back) {
    const uint32_t code = ProfrtPeek(ProgramCounter(context) - back * kInstructionSize);
    const std::optional<size_t> copied = SourceOfCopy(code);
    const bool is_constant = (code & 0x1f800000) == 0x12800000;
    const bool is_sum = (code & 0x1f800000) == 0x11000000;
    // ldr of a half or a whole register and ldrsw, at an offset.
    const bool is_load = (code & 0xbfc00000) == 0xb9400000 || (code & 0xffc00000) == 0xb9800000;
    if (!copied && !is_constant && !is_sum && !is_load) break;
    if ((code & 31) != kResultRegister) {
      changed |= 1U << (code & 31);
      continue;
    }
    const size_t source = copied.value_or(code >> 5 & 31);
    if ((!copied && !is_load) || (changed >> source & 1) != 0) break;
    const uintptr_t value = RegisterOf(context, source);
    if (copied) return value;
    return *reinterpret_cast<const int32_t*>(value + ((code >> 10 & 0xfff) << (code >> 30)));
  }
  return kUnknownArgument;
}

}  // namespace

ucontext_t ContextAt(uintptr_t pc, uintptr_t sp, uintptr_t fp) {
  ucontext_t context = {};
  context.uc_mcontext.pc = pc;
  context.uc_mcontext.sp = sp;
  context.uc_mcontext.regs[kFramePointer] = fp;
  return context;
}

ucontext_t ContextAtEntry(uintptr_t function, const void* frame) {
  const auto bits = reinterpret_cast<uintptr_t>(frame);
  const auto* const record =
      reinterpret_cast<const uintptr_t*>(bits & ((uintptr_t{1} << kCallFrameShift) - 1));
  ucontext_t context = ContextAt(
      function, reinterpret_cast<uintptr_t>(record + (bits >> kCallFrameShift)), record[0]);
  context.uc_mcontext.regs[kLinkRegister] = WithoutSignature(record[1]);
  return context;
}

[[gnu::hot]] bool HasOwnThreadLocals() {
  return ThreadPointer() != 0 && ProfrtPeek(reinterpret_cast<uintptr_t>(&mark)) == kMark;
}

[[gnu::hot]] bool IsAfterFault(const ucontext_t&) { return false; }

bool MayOnlySeemAfterFault(const ucontext_t&) { return false; }

[[gnu::hot]] Interrupted WhatWasInterrupted(const ucontext_t& context) {
  // A call leaves its number in place. To restart, the kernel steps back and restores x0.
  constexpr uint32_t kCallCount = 1024;
  const mcontext_t& machine = context.uc_mcontext;
  if (static_cast<uint32_t>(machine.regs[kNumberRegister]) >= kCallCount)
    return Interrupted::kUserCode;
  if (ProfrtPeek(machine.pc - kInstructionSize) == kSystemCallInstruction) {
    return static_cast<int64_t>(machine.regs[kResultRegister]) == -EINTR
               ? Interrupted::kFailedCall
               : Interrupted::kFinishedCall;
  }
  return ProfrtPeek(machine.pc) == kSystemCallInstruction ? Interrupted::kRestartingCall
                                                          : Interrupted::kUserCode;
}

SystemCall InterruptedCall(const ucontext_t& context) {
  SystemCall call = {static_cast<int32_t>(context.uc_mcontext.regs[kNumberRegister]), {}};
  std::copy_n(context.uc_mcontext.regs, call.args.size(), call.args.begin());
  if (WhatWasInterrupted(context) != Interrupted::kRestartingCall)
    call.args[0] = LostArgument(context);
  return call;
}

void RestartInsteadOfFailing(ucontext_t& context, const SystemCall& call) {
  context.uc_mcontext.pc -= kInstructionSize;
  context.uc_mcontext.regs[kResultRegister] = call.args[0];
}

void FailInsteadOfRestarting(ucontext_t& context) {
  context.uc_mcontext.pc += kInstructionSize;
  context.uc_mcontext.regs[kResultRegister] = -EINTR;
}

}  // namespace profrt
