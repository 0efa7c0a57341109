// Tells of the libc that dlmopen loads into each namespace, before anything is bound to it.
//
// A hook on dlmopen cannot do that. It would see the copy only after the plugin's constructors had
// run, and to get control back it would have to make the call itself, though glibc resolves $ORIGIN
// and RUNPATH by the caller's address. Loading libc first would change the order of the namespace's
// scope. But all namespaces share the loader, and each libc, which is relocated before whatever
// needs it, imports a private variable of the loader's. That symbol is made an indirect one, whose
// resolver looks for the new copy and then gives the variable's address.
//
// Signal safety: not for a handler or a fresh child.
#ifndef PROFRT_RUNTIME_LIBC_COPIES_H_
#define PROFRT_RUNTIME_LIBC_COPIES_H_

#include <cstddef>

#include "runtime/libc/loaded_elf.h"

namespace profrt {

// glibc's limit, with the first.
inline constexpr size_t kMaxNamespaces = 16;

// Runs under the loader's lock. `number` is from 1 up, and is used again once its namespace has
// been unloaded. A new copy may not be called yet, and those told of before come again. Each
// part of an older glibc comes by itself, if it is loaded together with its libc.
using LibcCopyVisitor = void (*)(size_t number, const LoadedElf& libc);

// For namespaces that are made from now on. Call it once, with no dlmopen under way. It does
// nothing if the loader's symbols cannot be changed.
void WatchForLibcCopies(LibcCopyVisitor visit);

}  // namespace profrt

#endif  // PROFRT_RUNTIME_LIBC_COPIES_H_
