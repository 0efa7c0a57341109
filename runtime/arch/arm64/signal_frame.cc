// The kernel's frame is a siginfo_t and then a ucontext_t, which ends in a list of records for the
// vector registers. With SVE or SME the list may go on beyond it. A frame record lies above all
// that, and a handler starts with the frame pointer there.

#include "runtime/arch/signal_frame.h"

#include <cstring>

#include "runtime/arch/arm64/peek.h"

asm(R"(
  .pushsection .text.hot, "ax"
  .macro function name
  .globl \name
  .hidden \name
  .type \name, %function
  .p2align 4
\name:
  .endm

function ProfrtSignalEntry
  .cfi_startproc
  .irp entry, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11
  hint #34  // bti c
  mov w4, #\entry
  b 2f
  nop
  .endr
2:
  mov x3, sp
  mov x5, x29
  stp x29, x30, [sp, #-48]!
  .cfi_def_cfa_offset 48
  .cfi_rel_offset x29, 0
  .cfi_rel_offset x30, 8
  mov x29, sp
  stp x0, x1, [sp, #16]
  str x2, [sp, #32]
  bl ProfrtEnterSignal
  mov x17, x0
  mov x16, x1
  ldp x0, x1, [sp, #16]
  ldr x2, [sp, #32]
  ldp x29, x30, [sp], #48
  .cfi_def_cfa_offset 0
  .cfi_restore x29
  .cfi_restore x30
  cbnz x17, 1f
  ret
1:
  add sp, sp, x16
  add x29, x29, x16
  add x1, x1, x16
  add x2, x2, x16
  br x17
  .cfi_endproc
  .size ProfrtSignalEntry, . - ProfrtSignalEntry

function ProfrtCallOnStack
  .cfi_startproc
  hint #34  // bti c
  stp x29, x30, [sp, #-16]!
  .cfi_def_cfa_offset 16
  .cfi_rel_offset x29, 0
  .cfi_rel_offset x30, 8
  mov x29, sp
  .cfi_def_cfa_register x29
  mov sp, x2
  blr x1
  mov sp, x29
  .cfi_def_cfa_register sp
  ldp x29, x30, [sp], #16
  .cfi_def_cfa_offset 0
  .cfi_restore x29
  .cfi_restore x30
  ret
  .cfi_endproc
  .size ProfrtCallOnStack, . - ProfrtCallOnStack

  // libgcc and gdb know a signal frame by these very instructions, where no description covers them.
  nop
function ProfrtSignalReturn
  mov x8, #139
  svc #0
  .size ProfrtSignalReturn, . - ProfrtSignalReturn
  .purgem function
  .popsection
)");

namespace profrt::signals {
namespace {

constexpr uintptr_t kMinFrameSize = sizeof(siginfo_t) + sizeof(ucontext_t);
// With the longest vectors and SME's matrix.
constexpr uintptr_t kMaxFrameSize = 128 << 10;

// As the kernel's sigcontext.h has them.
struct Record {
  uint32_t magic;
  uint32_t size;
};
struct LinkRecord {
  Record head;
  uintptr_t rest;  // Where the list goes on.
};
constexpr uint32_t kLinkMagic = 0x45585401;

// Without SA_SIGINFO, the kernel does not tell a handler where its context is.
[[gnu::no_sanitize_address]] bool IsAtKernelFrame(uintptr_t sp, uintptr_t fp) {
  if (fp - sp - kMinFrameSize > kMaxFrameSize || fp % kStackAlignment != 0) return false;
  const auto* const record = reinterpret_cast<const uintptr_t*>(fp);
  const auto& registers = ContextInFrame(sp).uc_mcontext.regs;
  return record[0] == registers[kFramePointer] && record[1] == registers[kLinkRegister];
}

}  // namespace

extern "C" [[gnu::hot]] [[gnu::used]] Route ProfrtEnterSignal(int signo, siginfo_t* info,
                                                              ucontext_t* context, uintptr_t frame,
                                                              size_t entry, uintptr_t fp) {
  if (context != &ContextInFrame(frame)) [[unlikely]] {
    if (!IsAtKernelFrame(frame, fp)) return ProfrtRouteSignal(signo, info, context, frame, entry);
    info = reinterpret_cast<siginfo_t*>(frame);
    context = &ContextInFrame(frame);
  }
  if ((signo == SIGSEGV || signo == SIGBUS) && info->si_code > 0 &&
      ProgramCounter(*context) == reinterpret_cast<uintptr_t>(ProfrtPeekLoad)) [[unlikely]] {
    context->uc_mcontext.pc += kInstructionSize;
    return {};
  }
  return ProfrtRouteSignal(signo, info, context, frame, entry);
}

bool IsKernelFrame(uintptr_t frame, const ucontext_t& context) {
  return &context == &ContextInFrame(frame);
}

[[gnu::hot]] ucontext_t& ContextInFrame(uintptr_t frame) {
  return *reinterpret_cast<ucontext_t*>(frame + sizeof(siginfo_t));
}

intptr_t MoveFrame(uintptr_t frame, uintptr_t top, uintptr_t new_top) {
  const auto shift = static_cast<intptr_t>((new_top - top) & -kStackAlignment);
  std::memcpy(reinterpret_cast<void*>(frame + shift), reinterpret_cast<void*>(frame), top - frame);
  // The kernel refuses to return through a frame whose list leads elsewhere.
  auto address = reinterpret_cast<uintptr_t>(&ContextInFrame(frame + shift).uc_mcontext.__reserved);
  while (address < frame + shift + kMinFrameSize) {
    auto& record = *reinterpret_cast<LinkRecord*>(address);
    if (record.head.size == 0) break;
    if (record.head.magic == kLinkMagic) record.rest += shift;
    address += record.head.size;
  }
  return shift;
}

[[gnu::hot]] const ucontext_t& BelowUnstartedHandlers(const ucontext_t& context) {
  const ucontext_t* below = &context;
  for (int signo = 1; signo < NSIG; ++signo) {
    const mcontext_t& machine = below->uc_mcontext;
    const bool has_details =
        machine.regs[1] == machine.sp && machine.regs[2] == machine.sp + sizeof(siginfo_t);
    if ((!has_details && !EntryAt(machine.pc)) ||
        !IsAtKernelFrame(machine.sp, machine.regs[kFramePointer])) {
      break;
    }
    below = &ContextInFrame(machine.sp);
  }
  return *below;
}

void FollowMovedFrame(ucontext_t& context, intptr_t shift) {
  mcontext_t& machine = context.uc_mcontext;
  machine.sp += shift;
  for (const size_t pointer : {size_t{1}, size_t{2}, kFramePointer}) machine.regs[pointer] += shift;
}

}  // namespace profrt::signals
