// The shapes of hand-written code. Each exported function takes no arguments, and is called from
// no_tables_test.cc.

  .section .rodata
  .globl kKnowable, kUnknowable, kGenerated
kKnowable:
  .ascii "Frameless Saves WithRecord InTheMiddle Large Realigns KeepsOldStackInRegister "
  .ascii "NeverSeenToReturn SwitchesAfterCall ThroughVeneer AboveDescribed AboveUndescribed "
  .asciz "ReturnsThroughOtherRegister HidesItsLink"
kUnknowable:
  // The second time, the answers come from the cache.
  .asciz "Inscrutable Inscrutable"
kGenerated:
  .asciz "JitLeaf JitWithoutRecord JitThatDropsArguments JitThatDispatches"

  .text
  .macro function name
  .globl \name
  .protected \name
  .type \name, %function
\name:
  .endm

  .macro spin
  mov w9, #3
0:
  subs w9, w9, #1
  b.ne 0b
  .endm

  // To the next instruction, in a way that cannot be followed.
  .macro hidden_jump
  adr x10, 9f - 1
  add x10, x10, #1
  br x10
9:
  .endm

Described:
  .cfi_startproc
  spin
  ret
  .cfi_endproc

// ---- No description ----

function Frameless
  spin
  ret

// The frame pointer is one more register.
function Saves
  stp x19, x29, [sp, #-48]!
  stp d8, d9, [sp, #16]
  str x30, [sp, #32]
  mov x29, #0
  spin
  bl Described
  ldr x30, [sp, #32]
  ldp d8, d9, [sp, #16]
  ldp x19, x29, [sp], #48
  ret

function WithRecord
  sub sp, sp, #48
  stp x29, x30, [sp, #32]
  add x29, sp, #32
  bl Frameless
  spin
  ldp x29, x30, [sp, #32]
  add sp, sp, #48
  ret

function InTheMiddle
  str x30, [sp, #-16]!
  bl Saves
  adr x0, Frameless
  blr x0
  ldr x30, [sp], #16
  b WithRecord

function Large
  mov x12, #0x2010
  movk x12, #1, lsl #16
  sub sp, sp, x12
  stp x29, x30, [sp]
  mov x29, sp
  bl Frameless
  ldp x29, x30, [sp]
  add sp, sp, #0x12, lsl #12
  add sp, sp, #0x10
  ret

function Realigns
  stp x29, x30, [sp, #-32]!
  mov x29, sp
  sub x0, sp, #100
  and sp, x0, #-64
  bl Frameless
  mov sp, x29
  ldp x29, x30, [sp], #32
  ret

function KeepsOldStackInRegister
  stp x19, x30, [sp, #-16]!
  mov x19, sp
  sub x0, sp, #100
  and sp, x0, #-64
  bl Described
  mov sp, x19
  ldp x19, x30, [sp], #16
  ret

// Its return cannot be seen from the loop, so the call that made the frame has to be found.
function NeverSeenToReturn
  str x30, [sp, #-16]!
  bl 1f
  ldr x30, [sp], #16
  ret
1:
  sub sp, sp, #32
  spin
  hidden_jump
  add sp, sp, #32
  ret

// At the jump, the link register holds the address of a call that is over.
function SwitchesAfterCall
  stp x29, x30, [sp, #-64]!
  mov x29, sp
  spin
  adr x0, Frameless
  blr x0
  spin
  hidden_jump
  ldp x29, x30, [sp], #64
  ret

function ThroughVeneer
  str x30, [sp, #-16]!
  bl 1f
  ldr x30, [sp], #16
  ret
1:
  adrp x16, Described
  add x16, x16, :lo12:Described
  br x16

// Called through a pointer, and nothing tells the size of the frame.
function Inscrutable
  str x30, [sp, #-16]!
  mov x30, #0
  spin
  hidden_jump
  ldr x30, [sp], #16
  ret

// ---- Unusual descriptions ----

  .macro in_x19 name, callee
function \name
  .cfi_startproc
  stp x19, x30, [sp, #-16]!
  .cfi_def_cfa_offset 16
  .cfi_rel_offset x19, 0
  .cfi_rel_offset x30, 8
  mov x19, sp
  .cfi_def_cfa_register x19
  sub x0, sp, #256
  and sp, x0, #-128
  bl \callee
  mov sp, x19
  .cfi_def_cfa_register sp
  ldp x19, x30, [sp], #16
  .cfi_def_cfa_offset 0
  .cfi_restore x19
  .cfi_restore x30
  ret
  .cfi_endproc
  .endm

  in_x19 AboveDescribed, KeepsX19
  in_x19 AboveUndescribed, Frameless
  in_x19 KeepsX19, Described

// As glibc's rawmemchr does.
function ReturnsThroughOtherRegister
  .cfi_startproc
  .cfi_return_column x15
  .cfi_register x15, x30
  mov x15, x30
  .cfi_same_value x15
  mov x30, #0
  spin
  ret x15
  .cfi_endproc

// Its description leaves out all that it does.
function HidesItsLink
  .cfi_startproc
  str x30, [sp, #-16]!
  mov x30, #8
  spin
  ldr x30, [sp], #16
  ret
  .cfi_endproc

// ---- Copied to memory that is part of no file ----

function JitLeaf
  spin
  ret
function JitLeafEnd

// As the JVM's compiled code does, it saves the frame pointer and then leaves it alone.
function JitWithoutRecord
  sub sp, sp, #48
  stp x29, x30, [sp, #32]
  bl 1f
  ldp x29, x30, [sp, #32]
  add sp, sp, #48
  ret
1:
  spin
  ret
function JitWithoutRecordEnd

// As in V8, the callee gives up an amount of stack that its code does not show.
function JitThatDropsArguments
  stp x29, x30, [sp, #-16]!
  mov x29, sp
  sub sp, sp, #32
  mov x1, #2
  bl 1f
  mov sp, x29
  ldp x29, x30, [sp], #16
  ret
1:
  stp x29, x30, [sp, #-16]!
  mov x29, sp
  spin
  mov sp, x29
  ldp x29, x30, [sp], #16
  add sp, sp, x1, lsl #4
  ret
function JitThatDropsArgumentsEnd

// As Ruby's YJIT does, it goes from block to block within one frame.
function JitThatDispatches
  stp x29, x30, [sp, #-16]!
  mov x29, sp
  str x19, [sp, #-16]!
  spin
  hidden_jump
  bl 1f
  hidden_jump
  ldr x19, [sp], #16
  ldp x29, x30, [sp], #16
  ret
1:
  ret
function JitThatDispatchesEnd

  .section .note.GNU-stack, "", %progbits
