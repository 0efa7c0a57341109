#include "runtime/arch/detour.h"

#define PROFRT_TEXT(value) #value
#define PROFRT_TEXT_OF(macro) PROFRT_TEXT(macro)

// ProfrtDetour takes the function that decides in r10, and its second argument in r11.
asm(R"(
  .pushsection .text
  .p2align 4
  .globl ProfrtDetour
  .hidden ProfrtDetour
  .type ProfrtDetour, @function
ProfrtDetour:
  .cfi_startproc
  .irp saved, rax, r9, r8, rcx, rdx, rsi, rdi
  push %\saved
  .cfi_adjust_cfa_offset 8
  .endr
  mov %rsp, %rdi
  mov %r11, %rsi
  call *%r10
  mov %rax, %r10
  mov %rdx, %r11
  .irp saved, rdi, rsi, rdx, rcx, r8, r9, rax
  pop %\saved
  .cfi_adjust_cfa_offset -8
  .endr
  test %r11, %r11
  jz 1f
  jmp *%r11
1:
  mov %r10, %rax
  ret
  .cfi_endproc
  .size ProfrtDetour, . - ProfrtDetour

  .p2align 4
  .type ProfrtNumberedDetours, @function
ProfrtNumberedDetours:
  .cfi_startproc
  .set .Lnumber, 0
  .rept )" PROFRT_TEXT_OF(PROFRT_NUMBERED_DETOURS) R"(
  endbr64
  mov $.Lnumber, %r11d
  jmp 2f
  .p2align 4
  .set .Lnumber, .Lnumber + 1
  .endr
2:
  lea ProfrtDecideNumbered(%rip), %r10
  jmp ProfrtDetour
  .cfi_endproc
  .size ProfrtNumberedDetours, . - ProfrtNumberedDetours
  .popsection
)");

extern "C" [[gnu::visibility("hidden")]] void ProfrtNumberedDetours();

namespace profrt::hooks {

uint64_t ArgumentAt(const Arguments& arguments, size_t index) {
  // rax and the return address lie between those that were in registers and the rest.
  const auto* const words = reinterpret_cast<const uint64_t*>(&arguments);
  return words[index < arguments.size() ? index : index + 2];
}

uintptr_t NumberedDetour(size_t number) {
  constexpr size_t kSize = 16;
  return reinterpret_cast<uintptr_t>(&ProfrtNumberedDetours) + number * kSize;
}

}  // namespace profrt::hooks
