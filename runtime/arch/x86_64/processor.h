// Part of runtime/arch/processor.h, for the System V x86-64 ABI.
#ifndef PROFRT_RUNTIME_ARCH_X86_64_PROCESSOR_H_
#define PROFRT_RUNTIME_ARCH_X86_64_PROCESSOR_H_

#include <elf.h>
#include <linux/audit.h>
#include <sys/syscall.h>

namespace profrt {

inline constexpr uint32_t kAuditArch = AUDIT_ARCH_X86_64;
inline constexpr char kLibunwindName[] = "libunwind-x86_64.so.8";

inline constexpr int64_t kSysOpen = SYS_open;
inline constexpr int64_t kSysFork = SYS_fork;
inline constexpr int64_t kSysVfork = SYS_vfork;
inline constexpr int64_t kSysPause = SYS_pause;
inline constexpr int64_t kSysPoll = SYS_poll;
inline constexpr int64_t kSysSelect = SYS_select;
inline constexpr int64_t kSysEpollWait = SYS_epoll_wait;
inline constexpr int64_t kSysSignalfd = SYS_signalfd;

inline constexpr size_t kResultRegister = 0;
inline constexpr size_t kFramePointer = 6;
inline constexpr size_t kStackPointer = 7;
inline constexpr size_t kProgramCounter = 16;  // Also the column of the return address.
inline constexpr size_t kRegisterCount = 17;

// Where PHP's evaluator keeps its instruction pointer.
inline constexpr size_t kPhpOpRegister = 15;
// Ruby's YJIT saves three registers under the return address. 0 where it keeps a frame record.
inline constexpr size_t kYjitFrameSize = 32;

// The frame pointer comes first.
inline constexpr std::array<uint8_t, 6> kCalleeSaved = {kFramePointer, 3, 12, 13, 14, 15};

inline constexpr bool kCanTellFaults = true;

inline constexpr uintptr_t kStackAlignment = 16;

// Code may use this much below the stack pointer, and signals leave it alone.
inline constexpr uintptr_t kRedZone = 128;

inline constexpr bool kHasLinkRegister = false;
inline constexpr bool kAreThreadLocalsAbovePointer = false;
inline constexpr size_t kMinSignalStackSize = 2048;
inline constexpr uint32_t kFirstKernelThatDefersCpuTimers = 0x050900;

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

inline uintptr_t PageSize() { return 4096; }

template <int kOffset>
uintptr_t WordAtThreadPointer() {
  uintptr_t word = 0;
  asm volatile("mov %%fs:%c1, %0" : "=r"(word) : "i"(kOffset));
  return word;
}

inline uintptr_t ThreadPointer() { return WordAtThreadPointer<0>(); }

inline uintptr_t WithoutSignature(uintptr_t return_address) { return return_address; }

inline bool IsImportRelocation(uint64_t type) {
  return type == R_X86_64_JUMP_SLOT || type == R_X86_64_GLOB_DAT;
}

inline uintptr_t RegisterOf(const ucontext_t& context, size_t number) {
  constexpr std::array<uint8_t, kRegisterCount> kSlots = {
      REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI, REG_RBP, REG_RSP, REG_R8,
      REG_R9,  REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15, REG_RIP};
  return context.uc_mcontext.gregs[kSlots[number]];
}

inline std::optional<uintptr_t> ConstantRegister(uint64_t) { return std::nullopt; }

[[gnu::always_inline]] inline const void* OwnCallFrame() { return __builtin_frame_address(0); }

}  // namespace profrt

#endif  // PROFRT_RUNTIME_ARCH_X86_64_PROCESSOR_H_
