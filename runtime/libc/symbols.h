// How libc names and versions its functions.
//
// Signal safety: not for a handler or a fresh child.
#ifndef PROFRT_RUNTIME_LIBC_SYMBOLS_H_
#define PROFRT_RUNTIME_LIBC_SYMBOLS_H_

#include <string_view>

namespace profrt::libc {

// What the loader calls in a new copy of libc, between relocation and constructors.
#define PROFRT_LIBC_EARLY_INIT "__libc_early_init"

// dlsym, for the version of `name` that a program built today would call.
void* FindCurrentVersion(void* scope, const char* name);

// Whether a program would ask this library's handle for libc's functions, as ctypes does.
bool IsPartOfLibc(std::string_view path);

}  // namespace profrt::libc

#endif  // PROFRT_RUNTIME_LIBC_SYMBOLS_H_
