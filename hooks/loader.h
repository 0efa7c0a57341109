// The hook on dlclose, for a given libc's function.
//
// Signal safety: not for a handler or a fresh child.
#ifndef PROFRT_HOOKS_LOADER_H_
#define PROFRT_HOOKS_LOADER_H_

#include <dlfcn.h>

namespace profrt::hooks {

int CloseLibrary(decltype(&dlclose) close, void* handle);

}  // namespace profrt::hooks

#endif  // PROFRT_HOOKS_LOADER_H_
