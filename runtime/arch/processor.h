// The constants and the few instructions that differ between processors. The rest of the runtime
// includes the headers of this folder, and never those of a processor's own.
//
// A processor's own `processor.h` defines the functions that are declared here, and these
// constants:
//
//   kAuditArch, kLibunwindName       What seccomp and libunwind call it.
//   kSysOpen, kSysFork and so on     Old system calls. Where one does not exist, a negative number.
//   kProgramCounter and so on        Registers, by their DWARF numbers, and kRegisterCount.
//   kCanTellFaults                   Whether IsAfterFault() is ever true.
//   kStackAlignment, kRedZone        What the calling convention says of the stack.
//   kHasLinkRegister                 Whether a call leaves its return address in a register.
//   kAreThreadLocalsAbovePointer     Whether they lie above the thread pointer (ELF's variant 1).
//   kMinSignalStackSize              The least that sigaltstack takes.
//   kFirstKernelThatDefersCpuTimers  From which version they fire only on the way back to user
//   code.
//
// Signal safety: everything here may be called in a handler or a fresh child.
#ifndef PROFRT_RUNTIME_ARCH_PROCESSOR_H_
#define PROFRT_RUNTIME_ARCH_PROCESSOR_H_

#include <ucontext.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>

namespace profrt {

using SyscallArgs = std::array<uint64_t, 6>;

// The system call instruction. It bypasses libc, so also our hooks, sanitizers and errno. Returns
// the result, or a negated errno value. Runtime code uses Syscall(), which asks the sandbox.
inline int64_t UncheckedSyscall(int64_t number, const SyscallArgs& args);

// The machine's, which is not the unit of the profile file.
inline uintptr_t PageSize();

// A word of the block that the thread pointer register leads to.
template <int kOffset>
uintptr_t WordAtThreadPointer();

inline uintptr_t ThreadPointer();

// A return address without the signature that pointer authentication may have put in it.
inline uintptr_t WithoutSignature(uintptr_t return_address);

// Whether an ELF relocation of this type binds an import to its address.
inline bool IsImportRelocation(uint64_t type);

// `number` is DWARF's.
inline uintptr_t RegisterOf(const ucontext_t& context, size_t number);

// A number that unwind tables read as a register, though it is the same in every frame.
inline std::optional<uintptr_t> ConstantRegister(uint64_t number);

// Names the frame of the function that this is written in, for ContextAtEntry(). That function must
// not hand it on in a tail call.
inline const void* OwnCallFrame();

}  // namespace profrt

#if defined(__x86_64__)
#include "runtime/arch/x86_64/processor.h"
#elif defined(__aarch64__)
#include "runtime/arch/arm64/processor.h"
#else
#error "runtime/arch has no folder for this processor"
#endif

#endif  // PROFRT_RUNTIME_ARCH_PROCESSOR_H_
