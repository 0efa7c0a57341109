// The lists of modules of dlmopen's namespaces.
//
// Signal safety: may be called in a handler or a fresh child, on the conditions of link_maps.h.
#ifndef PROFRT_RUNTIME_LIBC_GLIBC_NAMESPACES_H_
#define PROFRT_RUNTIME_LIBC_GLIBC_NAMESPACES_H_

#include <link.h>

#include <cstddef>
#include <cstdint>
#include <optional>

#include "absl/functional/function_ref.h"
#include "runtime/libc/modules.h"

namespace profrt::libc {

// `number` is from 1 up. `first` is null for one that has been unloaded.
void ForEachLaterNamespace(absl::FunctionRef<void(size_t number, const link_map* first)> visit);

// FileContaining(), by going through every list.
std::optional<LoadedFile> SearchNamespaces(uintptr_t address);

}  // namespace profrt::libc

#endif  // PROFRT_RUNTIME_LIBC_GLIBC_NAMESPACES_H_
