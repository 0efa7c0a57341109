#include "runtime/signals/frame_x86_64.h"

#include <fcntl.h>
#include <linux/futex.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include <cerrno>
#include <cstring>

#include "runtime/base/syscall.h"
#include "runtime/signals/descriptors.h"

asm(R"(
  .pushsection .text.hot, "ax"
  .macro function name
  .globl \name
  .hidden \name
  .type \name, @function
  .p2align 4
\name:
  .endm

function ProfrtSignalEntry
  .cfi_startproc
  .irp entry, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11
  endbr64
  mov $\entry, %r8d
  jmp 2f
  .p2align 4
  .endr
2:
  mov %rsp, %rcx
  .irp saved, rdi, rsi, rdx
  push %\saved
  .cfi_adjust_cfa_offset 8
  .endr
  call ProfrtRouteSignal
  mov %rax, %r11
  mov %rdx, %rcx
  .irp saved, rdx, rsi, rdi
  pop %\saved
  .cfi_adjust_cfa_offset -8
  .endr
  test %r11, %r11
  jnz 1f
  ret
1:
  add %rcx, %rsp
  add %rcx, %rsi
  add %rcx, %rdx
  xor %eax, %eax
  jmp *%r11
  .cfi_endproc
  .size ProfrtSignalEntry, . - ProfrtSignalEntry

function ProfrtCallOnStack
  .cfi_startproc
  push %rbp
  .cfi_def_cfa_offset 16
  .cfi_offset %rbp, -16
  mov %rsp, %rbp
  .cfi_def_cfa_register %rbp
  mov %rdx, %rsp
  call *%rsi
  leave
  .cfi_def_cfa %rsp, 8
  ret
  .cfi_endproc
  .size ProfrtCallOnStack, . - ProfrtCallOnStack

  # libgcc and gdb know a signal frame by these very instructions, where no description covers them.
  nop
function ProfrtSignalReturn
  movq $15, %rax
  syscall
  .size ProfrtSignalReturn, . - ProfrtSignalReturn
  .purgem function
  .popsection
)");

namespace profrt::signals {
namespace {

constexpr greg_t kSyscallSize = 2;

bool MayBlock(greg_t fd) {
  return !S_ISREG(StatusOf(static_cast<int>(fd)).st_mode) && !IsNonBlocking(static_cast<int>(fd));
}

// A call that is about to be made for the first time can look like one that is restarting, so only
// those that can wait for long are ever failed.
bool MayFailWithEintr(const greg_t* registers) {
  switch (registers[REG_RAX]) {
    case SYS_read:
    case SYS_readv:
    case SYS_preadv2:
    case SYS_write:
    case SYS_writev:
    case SYS_pwritev2:
    case SYS_ioctl:
    case SYS_accept:
    case SYS_accept4:
    case SYS_connect:
    case SYS_recvfrom:
    case SYS_recvmsg:
    case SYS_recvmmsg:
    case SYS_sendto:
    case SYS_sendmsg:
    case SYS_sendmmsg:
    case SYS_sendfile:
      return MayBlock(registers[REG_RDI]);
    case SYS_open:
    case SYS_openat:
    case SYS_splice:
    case SYS_tee:
    case SYS_vmsplice:
    case SYS_mq_timedsend:
    case SYS_mq_timedreceive:
      return true;
    case SYS_wait4:
      return (registers[REG_RDX] & WNOHANG) == 0;
    case SYS_waitid:
      return (registers[REG_R10] & WNOHANG) == 0;
    case SYS_flock:
      return (registers[REG_RSI] & (LOCK_NB | LOCK_UN)) == 0;
    case SYS_fcntl:
      return registers[REG_RSI] == F_SETLKW || registers[REG_RSI] == F_OFD_SETLKW;
    case SYS_futex: {
      const greg_t operation = registers[REG_RSI] & FUTEX_CMD_MASK;
      return operation == FUTEX_WAIT || operation == FUTEX_WAIT_BITSET;
    }
    default:
      return false;
  }
}

}  // namespace

intptr_t MoveFrame(uintptr_t frame, uintptr_t top, uintptr_t new_top) {
  // The saved vector registers need this alignment.
  const auto shift = static_cast<intptr_t>((new_top - top) & -uintptr_t{64});
  std::memcpy(reinterpret_cast<void*>(frame + shift), reinterpret_cast<void*>(frame), top - frame);
  fpregset_t& vectors =
      reinterpret_cast<ucontext_t*>(frame + shift + sizeof(uintptr_t))->uc_mcontext.fpregs;
  if (vectors != nullptr) {
    vectors = reinterpret_cast<fpregset_t>(reinterpret_cast<uintptr_t>(vectors) + shift);
  }
  return shift;
}

[[gnu::hot]] const ucontext_t& BelowUnstartedHandlers(const ucontext_t& context) {
  // The kernel's ucontext_t is shorter than glibc's, and the details follow it.
  constexpr greg_t kKernelContextSize = 304;
  const ucontext_t* below = &context;
  for (int signo = 1; signo < NSIG; ++signo) {
    const greg_t* const registers = below->uc_mcontext.gregs;
    if (registers[REG_RDX] - registers[REG_RSP] != sizeof(uintptr_t) ||
        registers[REG_RSI] - registers[REG_RDX] != kKernelContextSize || registers[REG_RAX] != 0) {
      break;
    }
    below = reinterpret_cast<const ucontext_t*>(registers[REG_RDX]);
  }
  return *below;
}

void FollowMovedFrame(ucontext_t& context, intptr_t shift) {
  for (const int pointer : {REG_RSP, REG_RSI, REG_RDX}) context.uc_mcontext.gregs[pointer] += shift;
}

[[gnu::hot]] Interrupted WhatWasInterrupted(const ucontext_t& context) {
  // The syscall instruction leaves its return address in rcx. To restart, the kernel steps back.
  const greg_t* const registers = context.uc_mcontext.gregs;
  if (registers[REG_RCX] == registers[REG_RIP] + kSyscallSize) return Interrupted::kRestartingCall;
  if (registers[REG_RCX] != registers[REG_RIP]) return Interrupted::kUserCode;
  return registers[REG_RAX] == -EINTR ? Interrupted::kFailedCall : Interrupted::kFinishedCall;
}

SystemCall InterruptedCall(const ucontext_t& context) {
  const greg_t* const registers = context.uc_mcontext.gregs;
  const auto fd = static_cast<int>(registers[REG_RDI]);
  if (WhatWasInterrupted(context) == Interrupted::kRestartingCall) return {registers[REG_RAX], fd};
  uint64_t code = 0;
  std::memcpy(&code, reinterpret_cast<const char*>(registers[REG_RIP]) - sizeof code, sizeof code);
  if (code >> 32 == 0x050fc031) return {SYS_read, fd};  // xor %eax, %eax; syscall
  const bool is_move = (code & 0xffffffff0000ff00) == 0x050f00000000b800;  // mov $n, %eax; syscall
  return {is_move ? static_cast<int64_t>(code >> 16 & 0xffff) : -1, fd};
}

void RestartInsteadOfFailing(ucontext_t& context, int64_t number) {
  context.uc_mcontext.gregs[REG_RIP] -= kSyscallSize;
  context.uc_mcontext.gregs[REG_RAX] = number;
}

void FailInsteadOfRestarting(ucontext_t& context) {
  if (!MayFailWithEintr(context.uc_mcontext.gregs)) return;
  context.uc_mcontext.gregs[REG_RIP] += kSyscallSize;
  context.uc_mcontext.gregs[REG_RAX] = -EINTR;
}

}  // namespace profrt::signals
