// The system call instruction. It bypasses libc, so also our hooks, sanitizers and errno.
//
// Signal safety: may be called in a handler or a fresh child.
#ifndef PROFRT_RUNTIME_BASE_SYSCALL_X86_64_H_
#define PROFRT_RUNTIME_BASE_SYSCALL_X86_64_H_

#include <linux/audit.h>

#include <array>
#include <cstdint>

namespace profrt {

inline constexpr uint32_t kAuditArch = AUDIT_ARCH_X86_64;

using SyscallArgs = std::array<uint64_t, 6>;

// Returns the result, or a negated errno value. Runtime code uses Syscall(), which asks the
// sandbox.
inline int64_t UncheckedSyscall(int64_t number, const SyscallArgs& args) {
  register uint64_t fourth asm("r10") = args[3];
  register uint64_t fifth asm("r8") = args[4];
  register uint64_t sixth asm("r9") = args[5];
  asm volatile("syscall"
               : "+a"(number)
               : "D"(args[0]), "S"(args[1]), "d"(args[2]), "r"(fourth), "r"(fifth), "r"(sixth)
               : "rcx", "r11", "memory");
  return number;
}

}  // namespace profrt

#endif  // PROFRT_RUNTIME_BASE_SYSCALL_X86_64_H_
