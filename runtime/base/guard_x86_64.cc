#include "runtime/base/guard.h"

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

constinit thread_local GuardState guard_state = {};

void AbandonGuarded(const void* address) {
  if (guard_state.recovery_point == 0) return;
  guard_state.fault_address = reinterpret_cast<uintptr_t>(address);
  asm volatile("mov %0, %%rsp; xor %%eax, %%eax; jmp ProfrtLeaveGuarded"
               :
               : "r"(guard_state.recovery_point)
               : "memory");
}

bool RecoverFromFault(const void* address, ucontext_t& context) {
  // A thread made by a bare clone shares its creator's variables, but not its stack.
  constexpr uintptr_t kMaxGuardedStack = 64 << 10;
  greg_t* const registers = context.uc_mcontext.gregs;
  if (guard_state.recovery_point == 0 ||
      guard_state.recovery_point - registers[REG_RSP] > kMaxGuardedStack) {
    return false;
  }
  guard_state.fault_address = reinterpret_cast<uintptr_t>(address);
  registers[REG_RSP] = static_cast<greg_t>(guard_state.recovery_point);
  registers[REG_RIP] = reinterpret_cast<greg_t>(&ProfrtLeaveGuarded);
  registers[REG_RAX] = 0;
  return true;
}

}  // namespace profrt
