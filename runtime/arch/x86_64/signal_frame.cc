#include "runtime/arch/signal_frame.h"

#include <cstring>

asm(R"(
  .pushsection .text.hot, "ax"
  .macro function name
  .globl \name
  .hidden \name
  .type \name, @function
  .p2align 4
\name:
  .endm

function ProfrtSignalEntry
  .cfi_startproc
  .irp entry, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11
  endbr64
  mov $\entry, %r8d
  jmp 2f
  .p2align 4
  .endr
2:
  mov %rsp, %rcx
  .irp saved, rdi, rsi, rdx
  push %\saved
  .cfi_adjust_cfa_offset 8
  .endr
  call ProfrtRouteSignal
  mov %rax, %r11
  mov %rdx, %rcx
  .irp saved, rdx, rsi, rdi
  pop %\saved
  .cfi_adjust_cfa_offset -8
  .endr
  test %r11, %r11
  jnz 1f
  ret
1:
  add %rcx, %rsp
  add %rcx, %rsi
  add %rcx, %rdx
  xor %eax, %eax
  jmp *%r11
  .cfi_endproc
  .size ProfrtSignalEntry, . - ProfrtSignalEntry

function ProfrtCallOnStack
  .cfi_startproc
  push %rbp
  .cfi_def_cfa_offset 16
  .cfi_offset %rbp, -16
  mov %rsp, %rbp
  .cfi_def_cfa_register %rbp
  mov %rdx, %rsp
  call *%rsi
  leave
  .cfi_def_cfa %rsp, 8
  ret
  .cfi_endproc
  .size ProfrtCallOnStack, . - ProfrtCallOnStack

  # libgcc and gdb know a signal frame by these very instructions, where no description covers them.
  nop
function ProfrtSignalReturn
  movq $15, %rax
  syscall
  .size ProfrtSignalReturn, . - ProfrtSignalReturn
  .purgem function
  .popsection
)");

namespace profrt::signals {
bool IsKernelFrame(uintptr_t frame, const ucontext_t& context) {
  return &context == &ContextInFrame(frame);
}

// It follows the handler's return address.
ucontext_t& ContextInFrame(uintptr_t frame) {
  return *reinterpret_cast<ucontext_t*>(frame + sizeof(uintptr_t));
}

intptr_t MoveFrame(uintptr_t frame, uintptr_t top, uintptr_t new_top) {
  // The saved vector registers need this alignment.
  const auto shift = static_cast<intptr_t>((new_top - top) & -uintptr_t{64});
  std::memcpy(reinterpret_cast<void*>(frame + shift), reinterpret_cast<void*>(frame), top - frame);
  fpregset_t& vectors = ContextInFrame(frame + shift).uc_mcontext.fpregs;
  if (vectors != nullptr) {
    vectors = reinterpret_cast<fpregset_t>(reinterpret_cast<uintptr_t>(vectors) + shift);
  }
  return shift;
}

[[gnu::hot]] const ucontext_t& BelowUnstartedHandlers(const ucontext_t& context) {
  // The kernel's ucontext_t is shorter than glibc's, and the details follow it.
  constexpr greg_t kKernelContextSize = 304;
  const ucontext_t* below = &context;
  for (int signo = 1; signo < NSIG; ++signo) {
    const greg_t* const registers = below->uc_mcontext.gregs;
    if (registers[REG_RDX] - registers[REG_RSP] != sizeof(uintptr_t) ||
        registers[REG_RSI] - registers[REG_RDX] != kKernelContextSize || registers[REG_RAX] != 0) {
      break;
    }
    below = reinterpret_cast<const ucontext_t*>(registers[REG_RDX]);
  }
  return *below;
}

void FollowMovedFrame(ucontext_t& context, intptr_t shift) {
  for (const int pointer : {+REG_RSP, +REG_RSI, +REG_RDX})
    context.uc_mcontext.gregs[pointer] += shift;
}

}  // namespace profrt::signals
