// A read that may fault, for a handler that does not have the guard in place yet.
//
// Only the interrupted code tells whether a thread was in a system call, and a host may have jumped
// to a bad address, or have pages that can only be executed. So ProfrtSignalEntry itself ends a
// fault at this one load.
//
// Signal safety: everything here may be called in a handler or a fresh child.
#ifndef PROFRT_RUNTIME_ARCH_ARM64_PEEK_H_
#define PROFRT_RUNTIME_ARCH_ARM64_PEEK_H_

#include <cstdint>

// What is at `address`, or 0, which is no instruction. Its load is at ProfrtPeekLoad.
extern "C" [[gnu::visibility("hidden")]] uint32_t ProfrtPeek(uintptr_t address);
extern "C" [[gnu::visibility("hidden")]] const char ProfrtPeekLoad[];

#endif  // PROFRT_RUNTIME_ARCH_ARM64_PEEK_H_
