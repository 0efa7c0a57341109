#include "runtime/arch/recovery.h"

// The recovery point is the stack pointer below the saved registers and the outer recovery point.
asm(R"(
  .pushsection .text.hot, "ax"
  .globl ProfrtRunGuarded, ProfrtLeaveGuarded
  .hidden ProfrtRunGuarded, ProfrtLeaveGuarded
  .type ProfrtRunGuarded, @function
  .p2align 4
ProfrtRunGuarded:
  .cfi_startproc
  .irp saved, rbp, rbx, r12, r13, r14, r15
  push %\saved
  .cfi_adjust_cfa_offset 8
  .cfi_rel_offset %\saved, 0
  .endr
  .irp slot, (%rdx), %rdx, %rdx
  push \slot
  .cfi_adjust_cfa_offset 8
  .endr
  mov %rsp, (%rdx)
  call *%rsi
  mov $1, %eax
ProfrtLeaveGuarded:
  .irp slot, %rdx, %rdx, (%rdx)
  pop \slot
  .cfi_adjust_cfa_offset -8
  .endr
  .irp saved, r15, r14, r13, r12, rbx, rbp
  pop %\saved
  .cfi_adjust_cfa_offset -8
  .cfi_restore %\saved
  .endr
  ret
  .cfi_endproc
  .size ProfrtRunGuarded, . - ProfrtRunGuarded
  .popsection
)");
extern "C" void ProfrtLeaveGuarded();

namespace profrt {

void JumpToRecoveryPoint(uintptr_t recovery_point) {
  asm volatile("mov %0, %%rsp; xor %%eax, %%eax; jmp ProfrtLeaveGuarded"
               :
               : "r"(recovery_point)
               : "memory");
}

void ResumeAtRecoveryPoint(ucontext_t& context, uintptr_t recovery_point) {
  greg_t* const registers = context.uc_mcontext.gregs;
  registers[REG_RSP] = static_cast<greg_t>(recovery_point);
  registers[REG_RIP] = reinterpret_cast<greg_t>(&ProfrtLeaveGuarded);
  registers[REG_RAX] = 0;
}

}  // namespace profrt
