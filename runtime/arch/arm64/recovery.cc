#include "runtime/arch/recovery.h"

// The recovery point is the stack pointer below the saved registers and the outer recovery point.
asm(R"(
  .pushsection .text.hot, "ax"
  .macro save_pair first, second, offset
  stp \first, \second, [sp, #\offset]
  .cfi_rel_offset \first, \offset
  .cfi_rel_offset \second, \offset + 8
  .endm
  .macro load_pair first, second, offset
  ldp \first, \second, [sp, #\offset]
  .cfi_restore \first
  .cfi_restore \second
  .endm
  .macro each_pair action
  \action x29, x30, 0
  \action x19, x20, 16
  \action x21, x22, 32
  \action x23, x24, 48
  \action x25, x26, 64
  \action x27, x28, 80
  \action d8, d9, 96
  \action d10, d11, 112
  \action d12, d13, 128
  \action d14, d15, 144
  .endm

  .globl ProfrtRunGuarded, ProfrtLeaveGuarded
  .hidden ProfrtRunGuarded, ProfrtLeaveGuarded
  .type ProfrtRunGuarded, %function
  .p2align 4
ProfrtRunGuarded:
  .cfi_startproc
  hint #34  // bti c
  sub sp, sp, #176
  .cfi_def_cfa_offset 176
  each_pair save_pair
  mov x29, sp
  ldr x3, [x2]
  stp x2, x3, [sp, #160]
  str x29, [x2]
  blr x1
  mov w0, #1
ProfrtLeaveGuarded:
  ldp x2, x3, [sp, #160]
  str x3, [x2]
  each_pair load_pair
  add sp, sp, #176
  .cfi_def_cfa_offset 0
  ret
  .cfi_endproc
  .size ProfrtRunGuarded, . - ProfrtRunGuarded
  .purgem save_pair
  .purgem load_pair
  .purgem each_pair
  .popsection
)");
extern "C" [[gnu::visibility("hidden")]] void ProfrtLeaveGuarded();

namespace profrt {

void JumpToRecoveryPoint(uintptr_t recovery_point) {
  asm volatile("mov sp, %0; mov w0, #0; b ProfrtLeaveGuarded" : : "r"(recovery_point) : "memory");
}

void ResumeAtRecoveryPoint(ucontext_t& context, uintptr_t recovery_point) {
  // After a fault at the target of a branch, the processor would ask for a landing pad.
  constexpr uint64_t kBranchType = 3 << 10;
  mcontext_t& machine = context.uc_mcontext;
  machine.sp = recovery_point;
  machine.pc = reinterpret_cast<uintptr_t>(&ProfrtLeaveGuarded);
  machine.regs[0] = 0;
  machine.pstate &= ~kBranchType;
}

}  // namespace profrt
