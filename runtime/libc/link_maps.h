// The loader's lists of modules, as debuggers read them. glibc and musl keep them alike.
//
// A module may leave its list while that is being read. Those that were loaded at start-up come
// first and stay, so only a search that goes past them needs the guard.
//
// Signal safety: everything here may be called in a handler or a fresh child.
#ifndef PROFRT_RUNTIME_LIBC_LINK_MAPS_H_
#define PROFRT_RUNTIME_LIBC_LINK_MAPS_H_

#include <link.h>

#include <cstddef>
#include <cstdint>
#include <optional>

#include "runtime/libc/modules.h"

namespace profrt::libc {

// The loader that is running, which need not be the one that this library was built for.
bool IsLoaderMusls();
const r_debug& LoaderState();

// The C library among `first` and those that follow it.
const link_map* LibcFrom(const link_map* first);

// Whether `first` is `second` or was loaded before it.
bool Precedes(const link_map* first, const link_map* second);

// How far into a link_map its private fields are looked for.
inline constexpr size_t kPrivateFieldsEnd = 1536;

template <typename T>
T PrivateFieldAt(const link_map* map, size_t offset) {
  return *reinterpret_cast<const T*>(reinterpret_cast<const char*>(map) + offset);
}

// FileContaining(), by going through the list that begins with `first`.
std::optional<LoadedFile> SearchList(const link_map* first, uintptr_t address);

}  // namespace profrt::libc

#endif  // PROFRT_RUNTIME_LIBC_LINK_MAPS_H_
