// Part of runtime/arch/processor.h, for the AArch64 procedure call standard.
#ifndef PROFRT_RUNTIME_ARCH_ARM64_PROCESSOR_H_
#define PROFRT_RUNTIME_ARCH_ARM64_PROCESSOR_H_

#include <elf.h>
#include <linux/audit.h>
#include <sys/auxv.h>
#include <sys/syscall.h>

#include <atomic>

namespace profrt {

inline constexpr uint32_t kAuditArch = AUDIT_ARCH_AARCH64;
inline constexpr char kLibunwindName[] = "libunwind-aarch64.so.8";

// They differ from each other, to be cases of one switch, and from the -1 that programs pass.
inline constexpr int64_t kSysOpen = -1001;
inline constexpr int64_t kSysFork = -1002;
inline constexpr int64_t kSysVfork = -1003;
inline constexpr int64_t kSysPause = -1004;
inline constexpr int64_t kSysPoll = -1005;
inline constexpr int64_t kSysSelect = -1006;
inline constexpr int64_t kSysEpollWait = -1007;
inline constexpr int64_t kSysSignalfd = -1008;

inline constexpr size_t kResultRegister = 0;
inline constexpr size_t kFramePointer = 29;
inline constexpr size_t kLinkRegister = 30;
inline constexpr size_t kStackPointer = 31;
inline constexpr size_t kProgramCounter = 32;
inline constexpr size_t kRegisterCount = 33;

// Where PHP's evaluator keeps its instruction pointer.
inline constexpr size_t kPhpOpRegister = 28;
// Ruby's YJIT keeps a frame record.
inline constexpr size_t kYjitFrameSize = 0;

// The frame pointer comes first.
inline constexpr std::array<uint8_t, 11> kCalleeSaved = {
    kFramePointer, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28};

inline constexpr uintptr_t kStackAlignment = 16;
inline constexpr uintptr_t kRedZone = 0;

inline constexpr bool kHasLinkRegister = true;
inline constexpr bool kAreThreadLocalsAbovePointer = true;
inline constexpr size_t kMinSignalStackSize = 5120;
inline constexpr uint32_t kFirstKernelThatDefersCpuTimers = 0x051000;
// The kernel tells a handler of a fault only when that fault is the signal.
inline constexpr bool kCanTellFaults = false;

inline constexpr uintptr_t kInstructionSize = 4;
inline constexpr uint32_t kSystemCallInstruction = 0xd4000001;  // svc #0

inline int64_t UncheckedSyscall(int64_t number, const SyscallArgs& args) {
  // Read first, since a call in between could change the registers that are set below.
  const auto [a, b, c, d, e, f] = args;
  register int64_t x8 asm("x8") = number;
  register uint64_t x0 asm("x0") = a;
  register uint64_t x1 asm("x1") = b;
  register uint64_t x2 asm("x2") = c;
  register uint64_t x3 asm("x3") = d;
  register uint64_t x4 asm("x4") = e;
  register uint64_t x5 asm("x5") = f;
  asm volatile("svc #0"
               : "+r"(x0)
               : "r"(x8), "r"(x1), "r"(x2), "r"(x3), "r"(x4), "r"(x5)
               : "memory");
  return static_cast<int64_t>(x0);
}

// 4, 16 or 64 KiB, as the kernel was built. A hook may ask before any constructor has run.
inline uintptr_t PageSize() {
  static constinit std::atomic<uintptr_t> known = 0;
  uintptr_t size = known.load(std::memory_order_relaxed);
  if (size == 0) [[unlikely]] {
    size = getauxval(AT_PAGESZ);
    known.store(size, std::memory_order_relaxed);
  }
  return size;
}

inline uintptr_t ThreadPointer() {
  uintptr_t pointer = 0;
  asm volatile("mrs %0, tpidr_el0" : "=r"(pointer));
  return pointer;
}

template <int kOffset>
uintptr_t WordAtThreadPointer() {
  return *reinterpret_cast<const uintptr_t*>(ThreadPointer() + kOffset);
}

// xpaclri serves for either key, and does nothing on a processor that has neither.
[[gnu::always_inline]] inline uintptr_t WithoutSignature(uintptr_t return_address) {
  register uintptr_t link asm("x30") = return_address;
  asm("hint #7" : "+r"(link));
  return link;
}

inline bool IsImportRelocation(uint64_t type) {
  return type == R_AARCH64_JUMP_SLOT || type == R_AARCH64_GLOB_DAT;
}

inline uintptr_t RegisterOf(const ucontext_t& context, size_t number) {
  const mcontext_t& machine = context.uc_mcontext;
  if (number < kStackPointer) return machine.regs[number];
  return number == kStackPointer ? machine.sp : machine.pc;
}

// The size of a frame that holds SVE vectors depends on their length, in words.
inline std::optional<uintptr_t> ConstantRegister(uint64_t number) {
  constexpr uint64_t kVectorLength = 46;
  constexpr uint64_t kHasSve = 1 << 22;
  if (number != kVectorLength || (getauxval(AT_HWCAP) & kHasSve) == 0) return std::nullopt;
  uintptr_t words = 0;
  asm volatile(".inst 0x04e0e3e0; mov %0, x0" : "=r"(words) : : "x0");  // cntd x0
  return words;
}

// A record may lie anywhere in its frame. So the bits above its address hold how far it is below
// the caller's stack pointer, in words.
inline constexpr int kCallFrameShift = 52;

[[gnu::always_inline]] inline const void* OwnCallFrame() {
  const auto record = reinterpret_cast<uintptr_t>(__builtin_frame_address(0));
#if __has_builtin(__builtin_sponentry)
  const auto top = reinterpret_cast<uintptr_t>(__builtin_sponentry());
#else
  const auto top = reinterpret_cast<uintptr_t>(__builtin_dwarf_cfa());
#endif
  return reinterpret_cast<const void*>(record | (top - record) / sizeof top << kCallFrameShift);
}

}  // namespace profrt

#endif  // PROFRT_RUNTIME_ARCH_ARM64_PROCESSOR_H_
