// What takes the place of a libc's functions where our hooks cannot.
//
// A dlmopen namespace has a libc of its own, with its own errno, heap, thread keys and fork
// handlers, and its calls must end there or have no need of any of them. In our own libc, threads
// are made through a stand-in where our hook would lead through another library's. After a late
// load it also has them for the calls by which a host could come to harm unseen.
//
// Signal safety: not for a handler or a fresh child. A stand-in is as safe as its function.
#ifndef PROFRT_HOOKS_STAND_INS_H_
#define PROFRT_HOOKS_STAND_INS_H_

#include <cstddef>
#include <cstdint>

#include "runtime/libc/loaded_elf.h"

namespace profrt::hooks {

// The number of the namespace that this library is in.
inline constexpr size_t kOwnLibc = 0;

// Lets other namespaces use a hook, if it is one that needs nothing of their libc.
void ShareHook(const char* name, uintptr_t hook);

// For later bindings. Symbols that are redirected already stay as they are. Call it once for each
// part of our own libc, and under the loader's lock for another.
void InstallStandIns(size_t number, const LoadedElf& libc);

// The stand-in for a function of our own libc. For any other address, that address.
uintptr_t StandInFor(uintptr_t address);

}  // namespace profrt::hooks

#endif  // PROFRT_HOOKS_STAND_INS_H_
