// The trap flag interrupts each instruction.

#include "testing/unwind/stepping.h"

asm(R"(
  .pushsection .text
  .macro change_flags how, bits
  pushfq
  .cfi_adjust_cfa_offset 8
  \how $\bits, (%rsp)
  popfq
  .cfi_adjust_cfa_offset -8
  .endm
  .globl StepThrough
StepThrough:
  .cfi_startproc
  push %rax
  .cfi_adjust_cfa_offset 8
  change_flags orq, 0x100
  call *%rdi
  change_flags andq, ~0x100
  pop %rax
  .cfi_adjust_cfa_offset -8
  ret
  .cfi_endproc
  .popsection
)");

namespace profrt {

void VisitSignal(int, ucontext_t& context, Visitor visit) { visit(context); }

void CallList::FollowCalls(const ucontext_t& context) {
  const uintptr_t sp = StackPointer(context);
  while (calls_.depth > 0 && sp > slots_[calls_.depth - 1]) --calls_.depth;
  constexpr uintptr_t kLongestCall = 8;
  constexpr uint32_t kRetpoline = 0x241c894c;  // mov %r11, (%rsp)
  if (last_pc_ == 0 ||
      (sp == last_sp_ - sizeof sp && Memory::At(sp) - last_pc_ - 1 < kLongestCall &&
       static_cast<uint32_t>(Memory::At(ProgramCounter(context))) != kRetpoline)) {
    slots_[calls_.depth] = sp;
    calls_.addresses[calls_.depth++] = Memory::At(sp) - 1;
  }
}

}  // namespace profrt
