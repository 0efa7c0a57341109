#include "runtime/arch/context.h"

#include <algorithm>
#include <cerrno>
#include <cstring>

namespace profrt {
namespace {

constexpr greg_t kSyscallSize = 2;
constexpr std::array<int, 6> kArguments = {REG_RDI, REG_RSI, REG_RDX, REG_R10, REG_R8, REG_R9};

}  // namespace

ucontext_t ContextAt(uintptr_t pc, uintptr_t sp, uintptr_t fp) {
  ucontext_t context = {};
  context.uc_mcontext.gregs[REG_RIP] = static_cast<greg_t>(pc);
  context.uc_mcontext.gregs[REG_RSP] = static_cast<greg_t>(sp);
  context.uc_mcontext.gregs[REG_RBP] = static_cast<greg_t>(fp);
  return context;
}

ucontext_t ContextAtEntry(uintptr_t function, const void* frame) {
  const auto* const saved_fp = static_cast<const uintptr_t*>(frame);
  return ContextAt(function, reinterpret_cast<uintptr_t>(saved_fp + 1), *saved_fp);
}

[[gnu::hot]] bool IsAfterFault(const ucontext_t& context) {
  constexpr greg_t kResumeFlag = 1 << 16;
  return (context.uc_mcontext.gregs[REG_EFL] & kResumeFlag) != 0;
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
  SyscallArgs args = {};
  std::ranges::transform(kArguments, args.begin(), [&](int slot) { return registers[slot]; });
  if (WhatWasInterrupted(context) == Interrupted::kRestartingCall)
    return {registers[REG_RAX], args};
  uint64_t code = 0;
  std::memcpy(&code, reinterpret_cast<const char*>(registers[REG_RIP]) - sizeof code, sizeof code);
  if (code >> 32 == 0x050fc031) return {SYS_read, args};  // xor %eax, %eax; syscall
  const bool is_move = (code & 0xffffffff0000ff00) == 0x050f00000000b800;  // mov $n, %eax; syscall
  return {is_move ? static_cast<int64_t>(code >> 16 & 0xffff) : -1, args};
}

void RestartInsteadOfFailing(ucontext_t& context, int64_t number) {
  context.uc_mcontext.gregs[REG_RIP] -= kSyscallSize;
  context.uc_mcontext.gregs[REG_RAX] = number;
}

void FailInsteadOfRestarting(ucontext_t& context) {
  context.uc_mcontext.gregs[REG_RIP] += kSyscallSize;
  context.uc_mcontext.gregs[REG_RAX] = -EINTR;
}

}  // namespace profrt
