#include "runtime/signals/frame_x86_64.h"

#include <linux/futex.h>
#include <sys/syscall.h>

#include <cerrno>
#include <cstring>

asm(R"(
  .pushsection .text
  .macro function name
  .globl \name
  .hidden \name
  .type \name, @function
  .p2align 4
\name:
  .endm

function ProfrtSignalEntry
  .cfi_startproc
  endbr64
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
namespace {

constexpr greg_t kSyscallSize = 2;

// These are restarted whatever the handler's flags.
bool NeverFailsWithEintr(const mcontext_t& machine) {
  switch (machine.gregs[REG_RAX]) {
    case SYS_clone:
    case SYS_clone3:
    case SYS_fork:
    case SYS_vfork:
    case SYS_execve:
    case SYS_execveat:
      return true;
    case SYS_futex: {
      const greg_t operation = machine.gregs[REG_RSI] & FUTEX_CMD_MASK;
      return operation != FUTEX_WAIT && operation != FUTEX_WAIT_BITSET;
    }
    default:
      return false;
  }
}

}  // namespace

intptr_t MoveFrame(uintptr_t frame, uintptr_t top, uintptr_t new_top) {
  // The saved vector registers need this alignment.
  const auto shift = static_cast<intptr_t>((new_top - top) & -uintptr_t{64});
  std::memcpy(reinterpret_cast<void*>(frame + shift), reinterpret_cast<void*>(frame), top - frame);
  fpregset_t& vectors =
      reinterpret_cast<ucontext_t*>(frame + shift + sizeof(uintptr_t))->uc_mcontext.fpregs;
  if (vectors != nullptr) {
    vectors = reinterpret_cast<fpregset_t>(reinterpret_cast<uintptr_t>(vectors) + shift);
  }
  return shift;
}

Interrupted WhatWasInterrupted(const ucontext_t& context) {
  // The syscall instruction leaves its return address in rcx. To restart, the kernel steps back.
  const greg_t* const registers = context.uc_mcontext.gregs;
  if (registers[REG_RCX] == registers[REG_RIP] + kSyscallSize) return Interrupted::kRestartingCall;
  if (registers[REG_RCX] != registers[REG_RIP]) return Interrupted::kUserCode;
  return registers[REG_RAX] == -EINTR ? Interrupted::kFailedCall : Interrupted::kFinishedCall;
}

void FailInsteadOfRestarting(ucontext_t& context) {
  if (NeverFailsWithEintr(context.uc_mcontext)) return;
  context.uc_mcontext.gregs[REG_RIP] += kSyscallSize;
  context.uc_mcontext.gregs[REG_RAX] = -EINTR;
}

}  // namespace profrt::signals
