// Part of runtime/arch/detour.h.
#ifndef PROFRT_RUNTIME_ARCH_X86_64_DETOUR_H_
#define PROFRT_RUNTIME_ARCH_X86_64_DETOUR_H_

#define PROFRT_DETOUR(name, decide)                                                          \
  asm(".pushsection .text\n.p2align 4\n.globl " #name "\n.type " #name ", @function\n" #name \
      ":\n.cfi_startproc\nendbr64\nlea " #decide                                             \
      "(%rip), %r10\njmp ProfrtDetour\n.cfi_endproc\n.size " #name ", . - " #name "\n.popsection")

#endif  // PROFRT_RUNTIME_ARCH_X86_64_DETOUR_H_
