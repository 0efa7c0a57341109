#include "runtime/arch/detour.h"

#define PROFRT_TEXT(value) #value
#define PROFRT_TEXT_OF(macro) PROFRT_TEXT(macro)

// ProfrtDetour takes the function that decides in x9, and its second argument in x10. It jumps
// through x17, which a landing pad for calls accepts.
asm(R"(
  .pushsection .text
  .p2align 4
  .globl ProfrtDetour
  .hidden ProfrtDetour
  .type ProfrtDetour, %function
ProfrtDetour:
  .cfi_startproc
  stp x29, x30, [sp, #-96]!
  .cfi_def_cfa_offset 96
  .cfi_rel_offset x29, 0
  .cfi_rel_offset x30, 8
  mov x29, sp
  str x8, [sp, #16]
  stp x0, x1, [sp, #32]
  stp x2, x3, [sp, #48]
  stp x4, x5, [sp, #64]
  stp x6, x7, [sp, #80]
  add x0, sp, #32
  mov x1, x10
  blr x9
  mov x16, x0
  mov x17, x1
  ldr x8, [sp, #16]
  ldp x0, x1, [sp, #32]
  ldp x2, x3, [sp, #48]
  ldp x4, x5, [sp, #64]
  ldp x6, x7, [sp, #80]
  ldp x29, x30, [sp], #96
  .cfi_def_cfa_offset 0
  .cfi_restore x29
  .cfi_restore x30
  cbz x17, 1f
  br x17
1:
  mov x0, x16
  ret
  .cfi_endproc
  .size ProfrtDetour, . - ProfrtDetour

  .type ProfrtNumberedDetours, %function
ProfrtNumberedDetours:
  .cfi_startproc
  .set .Lnumber, 0
  .rept )" PROFRT_TEXT_OF(PROFRT_NUMBERED_DETOURS) R"(
  hint #34  // bti c
  mov w10, #.Lnumber
  b 2f
  .set .Lnumber, .Lnumber + 1
  .endr
2:
  adrp x9, ProfrtDecideNumbered
  add x9, x9, :lo12:ProfrtDecideNumbered
  b ProfrtDetour
  .cfi_endproc
  .size ProfrtNumberedDetours, . - ProfrtNumberedDetours
  .popsection
)");

extern "C" [[gnu::visibility("hidden")]] void ProfrtNumberedDetours();

namespace profrt::hooks {

uint64_t ArgumentAt(const Arguments& arguments, size_t index) {
  // All eight that were in registers lie just below the rest.
  return reinterpret_cast<const uint64_t*>(&arguments)[index];
}

uintptr_t NumberedDetour(size_t number) {
  constexpr size_t kSize = 12;
  return reinterpret_cast<uintptr_t>(&ProfrtNumberedDetours) + number * kSize;
}

}  // namespace profrt::hooks
