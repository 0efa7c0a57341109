#include "runtime/arch/context.h"

#include <cpuid.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <cstring>

namespace profrt {
namespace {

constexpr greg_t kSyscallSize = 2;
constexpr std::array<int, 6> kArguments = {REG_RDI, REG_RSI, REG_RDX, REG_R10, REG_R8, REG_R9};

// Such as `rep movsb`.
bool IsRepeatedStringInstruction(const uint8_t* code) {
  bool repeats = false;
  for (const uint8_t* const end = code + 4; code != end; ++code) {
    const bool is_rep = *code == 0xf2 || *code == 0xf3;
    if (!is_rep && *code != 0x66 && *code != 0x67 && (*code & 0xf0) != 0x40) break;
    repeats = repeats || is_rep;
  }
  return repeats && *code >= 0xa4 && *code <= 0xaf;
}

// Asked late and once, since a virtual machine takes microseconds to answer.
bool IsAmd() {
  static constinit std::atomic<uint32_t> vendor = 0;
  if (vendor == 0) {
    uint32_t name = 0;
    __get_cpuid_max(0, &name);
    vendor = name;
  }
  return vendor == signature_AMD_ebx;
}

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

// Intel's processors also set the flag when an interrupt comes in the middle of a string.
bool MayOnlySeemAfterFault(const ucontext_t& context) {
  return IsRepeatedStringInstruction(reinterpret_cast<const uint8_t*>(ProgramCounter(context))) &&
         !IsAmd();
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

void RestartInsteadOfFailing(ucontext_t& context, const SystemCall& call) {
  context.uc_mcontext.gregs[REG_RIP] -= kSyscallSize;
  context.uc_mcontext.gregs[REG_RAX] = call.number;
}

void FailInsteadOfRestarting(ucontext_t& context) {
  context.uc_mcontext.gregs[REG_RIP] += kSyscallSize;
  context.uc_mcontext.gregs[REG_RAX] = -EINTR;
}

}  // namespace profrt
