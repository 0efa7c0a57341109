// Part of runtime/arch/detour.h.
#ifndef PROFRT_RUNTIME_ARCH_ARM64_DETOUR_H_
#define PROFRT_RUNTIME_ARCH_ARM64_DETOUR_H_

// `hint #34` is a landing pad for calls. The linker may use x16 and x17 on the way to ProfrtDetour.
#define PROFRT_DETOUR(name, decide)                                                          \
  asm(".pushsection .text\n.p2align 4\n.globl " #name "\n.type " #name ", %function\n" #name \
      ":\n.cfi_startproc\nhint #34\nadrp x9, " #decide "\nadd x9, x9, :lo12:" #decide        \
      "\nb ProfrtDetour\n.cfi_endproc\n.size " #name ", . - " #name "\n.popsection")

#endif  // PROFRT_RUNTIME_ARCH_ARM64_DETOUR_H_
