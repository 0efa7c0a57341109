// The shapes of hand-written code. Each exported function takes no arguments, and is called from
// no_tables_test.cc.

  .text
  .macro function name
  .globl \name
  .protected \name
  .type \name, @function
\name:
  .endm

  .macro spin
  mov $3, %ecx
0:
  dec %ecx
  jnz 0b
  .endm

// Leaves return addresses below the stack pointer, where the next frame will find them.
Litter:
  call 1f
  ret
1:
  call 2f
  ret
2:
  call Described
  ret

Described:
  .cfi_startproc
  spin
  ret
  .cfi_endproc

// ---- No description ----

function Frameless
  spin
  ret

// As in GMP, the frame pointer is one more register.
function Pushes
  push %rbx
  push %rbp
  push %r12
  xor %ebp, %ebp
  spin
  call Described
  pop %r12
  pop %rbp
  pop %rbx
  ret

function OverOldCalls
  call Litter
  sub $24, %rsp
  spin
  add $24, %rsp
  ret

function InTheMiddle
  sub $8, %rsp
  call Pushes
  lea Frameless(%rip), %rax
  call *%rax
  add $8, %rsp
  jmp OverOldCalls

// The frame pointer is too far from the return address for a compact rule.
function SavesFarDown
  sub $200, %rsp
  mov %rbp, 8(%rsp)
  mov $1, %ebp
  call Frameless
  mov 8(%rsp), %rbp
  lea 200(%rsp), %rsp
  ret

// As in libjpeg-turbo, the frame pointer leads to the old stack pointer.
function Realigns
  push %rbp
  mov %rsp, %rax
  sub $4, %rsp
  and $-32, %rsp
  mov %rax, (%rsp)
  mov %rsp, %rbp
  lea -64(%rbp), %rsp
  push %rbx
  call Frameless
  pop %rbx
  mov %rbp, %rsp
  pop %rsp
  pop %rbp
  ret

function KeepsOldStackInRegister
  push %rbx
  mov %rsp, %rbx
  sub $100, %rsp
  and $-64, %rsp
  call Described
  mov %rbx, %rsp
  pop %rbx
  ret

// Its callee keeps no record, and lies between two functions whose frames would fill just the room
// below this one's.
function BetweenLookalikes
  push %rbp
  mov %rsp, %rbp
  lea 1f(%rip), %rax
  call *%rax
  pop %rbp
  ret
  .macro lookalike
  push %rbp
  mov %rsp, %rbp
  push %r12
  push %rbx
  pop %rbx
  pop %r12
  pop %rbp
  ret
  .endm
  lookalike
1:
  push %rbx
  spin
  pop %rbx
  ret
  lookalike

// As V8's bytecode handlers do, it ends with no use of the frame pointer but to load the old one.
function DropsAFixedSize
  push %rbp
  mov %rsp, %rbp
  push $0
  call Frameless
  mov (%rbp), %rbp
  add $16, %rsp
  ret

// Its return cannot be seen from the loop, so the call that made the frame has to be found.
function NeverSeenToReturn
  call 1f
  ret
1:
  push %rbx
  sub $32, %rsp
  lea 2f-1(%rip), %rbx
  spin
  add $1, %rbx
  jmp *%rbx
2:
  add $32, %rsp
  pop %rbx
  ret

// The same through a pointer, where nothing tells the size of the frame.
function Inscrutable
  push %rbx
  lea 1f-1(%rip), %rbx
  spin
  add $1, %rbx
  jmp *%rbx
1:
  pop %rbx
  ret

// ---- A frame's address in a scratch register, as in OpenSSL's AES-GCM ----

  .macro in_rax name, callee
function \name
  .cfi_startproc
  mov %rsp, %rax
  .cfi_def_cfa_register rax
  sub $256, %rsp
  and $-128, %rsp
  call \callee
  mov %rax, %rsp
  .cfi_def_cfa_register rsp
  ret
  .cfi_endproc
  .endm

  in_rax AboveDescribed, Described
  in_rax AboveUndescribed, Pushes
  in_rax AboveSavedScratch, SavesScratch
  in_rax AboveHiddenScratch, HidesScratch

SavesScratch:
  .cfi_startproc
  push %rax
  .cfi_adjust_cfa_offset 8
  .cfi_rel_offset rax, 0
  mov %rsp, %rax
  spin
  pop %rax
  .cfi_adjust_cfa_offset -8
  .cfi_restore rax
  ret
  .cfi_endproc

// Meanwhile rax points at a real return address, but of another frame.
HidesScratch:
  .cfi_startproc
  mov %rax, %rdx
  lea 16(%rax), %rax
  spin
  mov %rdx, %rax
  ret
  .cfi_endproc

// ---- A description that leaves out a push ----

  .macro misdescribed name, load:vararg
function \name
  .cfi_startproc
  \load
  push %rax
  spin
  call Described
  pop %rax
  ret
  .cfi_endproc
  .endm

  misdescribed HidesZero, xor %eax, %eax
  misdescribed HidesDataAddress, mov %rsp, %rax
  misdescribed HidesCodeAddress, lea Frameless+1(%rip), %rax

// ---- One of each form of encoding, after its length ----

  .macro measured instruction:vararg
  .byte 2f - 1f
1:
  \instruction
2:
  .endm

  .section .rodata
  .globl kKnowable, kUnknowable
kKnowable:
  .ascii "Frameless Pushes OverOldCalls InTheMiddle SavesFarDown Realigns KeepsOldStackInRegister "
  .ascii "BetweenLookalikes DropsAFixedSize "
  .ascii "NeverSeenToReturn AboveDescribed AboveUndescribed AboveSavedScratch HidesZero "
  .asciz "HidesDataAddress HidesCodeAddress"
kUnknowable:
  .asciz "Inscrutable AboveHiddenScratch"

  .globl kLengthsAndInstructions
kLengthsAndInstructions:
  measured movabs $1 << 40, %rax
  measured movabs 1 << 40, %al
  measured mov $1, %ax
  measured addw $1000, (%rax)
  measured testb $1, 1(%r12)
  measured testl $1, 1000(%rax, %rbx, 4)
  measured negq (%r13)
  measured imul $1000, 8(, %rcx, 8), %rdx
  measured enter $16, $0
  measured ret $8
  measured lock cmpxchg16b %fs:0
  measured shld $3, %rax, %rbx
  measured bt $3, %eax
  measured bswap %r9
  measured endbr64
  measured nopw %cs:0(%rax, %rax)
  measured popq 8(%rax)
  measured fldt 8(%rsp)
  measured pshufd $1, 0(%rip), %xmm9
  measured aesenc %xmm1, %xmm2
  measured pclmulqdq $1, %xmm1, %xmm2
  measured sha256rnds2 (%rax), %xmm1
  measured vzeroupper
  measured vpsrld $3, %ymm1, %ymm2
  measured vpshufb 64(%r8), %ymm1, %ymm2
  measured rorx $5, %r8, %r9
  measured mulx (%rsi), %rax, %rbx
  measured kmovq %k1, %rax
  measured vpternlogd $0x96, 64(%rsp), %zmm17, %zmm2
  measured vpmadd52luq 8(%rax), %zmm1, %zmm2
  measured vaddph %zmm1, %zmm2, %zmm3
  measured vprotd $7, %xmm1, %xmm2
  .zero 16

  .section .note.GNU-stack, "", @progbits
