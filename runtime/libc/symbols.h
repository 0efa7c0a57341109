// Finds functions and variables by name, as dlsym would. That may lie in a library that is not
// loaded, takes a lock, allocates for a missing name, and before glibc 2.36 gives a function's
// oldest version. These give the version that a program built today would call.
//
// Everything here also works beside a C library that we were not built for.
//
// Signal safety: may be called in a handler or a fresh child, except where a part has to be loaded.
#ifndef PROFRT_RUNTIME_LIBC_SYMBOLS_H_
#define PROFRT_RUNTIME_LIBC_SYMBOLS_H_

#include <link.h>

#include <cstdint>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "runtime/libc/loaded_elf.h"

namespace profrt::libc {

// What the loader calls in a new copy of libc, between relocation and constructors.
#define PROFRT_LIBC_EARLY_INIT "__libc_early_init"

// Calls `visit` with the modules from `first` on, in the loader's order, until it returns true.
// Past libc, no other thread may be unloading one.
void VisitModulesFrom(const link_map* first,
                      absl::FunctionRef<bool(const link_map&, const LoadedElf&)> visit);

// The first module from `first` on that defines `name`, or null. The same condition holds.
const link_map* FindDefiner(const link_map* first, SymbolName name);

// Searches from `first` up to libc, but not this library, and then in libc's other parts. 0 if
// there is none.
uintptr_t FindUpToLibc(const link_map* first, SymbolName name);

// The same from the start of this library's namespace.
uintptr_t FindDefault(SymbolName name);
template <typename T>
T* FindDefaultAs(SymbolName name) {
  return reinterpret_cast<T*>(FindDefault(name));
}

// ---- The parts of libc ----
//
// Before glibc 2.34 libpthread, libdl and others are libraries of their own, which a program need
// not have. Naming them as dependencies would cost every start with a newer glibc, so each is
// loaded when one of its functions is first needed.

bool HasParts();

// The library that would hold `name`, loading it if need be. It may be libc itself.
const link_map& LoadPartFor(std::string_view name);

// Visits libc and then its parts. The first call loads them.
void ForEachPart(absl::FunctionRef<void(const LoadedElf&)> visit);

// Whether a program would ask this library's handle for libc's functions, as ctypes does.
bool IsPartOfLibc(std::string_view path);

}  // namespace profrt::libc

#endif  // PROFRT_RUNTIME_LIBC_SYMBOLS_H_
