// For the programs that tests profile: what they do that depends on the processor.
#ifndef PROFRT_TESTING_SUPPORT_MACHINE_H_
#define PROFRT_TESTING_SUPPORT_MACHINE_H_

#include <sys/syscall.h>
#include <ucontext.h>
#include <unistd.h>

#include <cstdint>

namespace profrt::testing {

// A multiple of every size of page that the processor has.
#if defined(__x86_64__)
inline constexpr size_t kPage = 4096;
#else
inline constexpr size_t kPage = 65536;
#endif

// Past every hook, as Go does it.
template <typename A, typename B = int, typename C = int, typename D = int>
[[gnu::always_inline]] inline int64_t UnseenSyscall(int64_t number, A a, B b = 0, C c = 0,
                                                    D d = 0) {
  const int64_t words[] = {(int64_t)a, (int64_t)b, (int64_t)c, (int64_t)d};  // NOLINT
#if defined(__x86_64__)
  register int64_t fourth asm("r10") = words[3];
  asm volatile("syscall"
               : "+a"(number)
               : "D"(words[0]), "S"(words[1]), "d"(words[2]), "r"(fourth)
               : "rcx", "r11", "memory");
  return number;
#else
  register int64_t x8 asm("x8") = number;
  register int64_t x0 asm("x0") = words[0];
  register int64_t x1 asm("x1") = words[1];
  register int64_t x2 asm("x2") = words[2];
  register int64_t x3 asm("x3") = words[3];
  asm volatile("svc #0" : "+r"(x0) : "r"(x8), "r"(x1), "r"(x2), "r"(x3) : "memory");
  return x0;
#endif
}

#if defined(__x86_64__)

// The calls behind libc's functions of these names.
inline constexpr int kSysOpen = SYS_open;
inline constexpr int kSysAccess = SYS_access;
inline constexpr int kSysReadlink = SYS_readlink;
inline constexpr int kSysPoll = SYS_poll;
inline constexpr int kSysEpollWait = SYS_epoll_wait;

inline auto& ResultRegister(ucontext_t& context) { return context.uc_mcontext.gregs[REG_RAX]; }

[[gnu::always_inline]] inline void SetThreadPointer(const void* block) {
  constexpr int kSetFs = 0x1002;
  UnseenSyscall(SYS_arch_prctl, kSetFs, block);
}

#else

inline constexpr int kSysOpen = SYS_openat;
inline constexpr int kSysAccess = SYS_faccessat;
inline constexpr int kSysReadlink = SYS_readlinkat;
inline constexpr int kSysPoll = SYS_ppoll;
inline constexpr int kSysEpollWait = SYS_epoll_pwait;

inline auto& ResultRegister(ucontext_t& context) { return context.uc_mcontext.regs[0]; }

[[gnu::always_inline]] inline void SetThreadPointer(const void* block) {
  asm volatile("msr tpidr_el0, %0" : : "r"(block) : "memory");
}

#endif

}  // namespace profrt::testing

#endif  // PROFRT_TESTING_SUPPORT_MACHINE_H_
