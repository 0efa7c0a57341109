// Joins the profile file at a path, or starts a new one there. No descriptor stays open, unless
// KeepOwnFile() is asked for one.
//
// Unless marked, not for a fresh child, which opens nothing.
#ifndef PROFRT_RUNTIME_STORE_PROFILE_FILE_H_
#define PROFRT_RUNTIME_STORE_PROFILE_FILE_H_

#include <cstdint>
#include <optional>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "runtime/base/result.h"
#include "runtime/format/layout.h"
#include "runtime/store/store.h"

namespace profrt {

// The upper bits of a run token name the process tree; the rest tell its files apart.
inline constexpr uint64_t kTreeMask = ~uint64_t{0xffff};

// Each of the three that join sets `store` if it succeeds.

// Joins a file that `tree` started; ESTALE if it is another's. If the file holds seccomp filters,
// `vet` is shown a store with just those. Until then it makes only system calls that the dynamic
// loader makes too.
Result JoinOwnFile(const char* path, uint64_t tree, absl::FunctionRef<void(const Store&)> vet,
                   Store& store);

// The same for a program that the tree has executed, which may have been passed a descriptor
// (kept_descriptor.h) and then needs no path.
Result JoinAncestorsFile(const char* path, uint64_t tree, absl::FunctionRef<void(const Store&)> vet,
                         Store& store);

// Returns the kept descriptor, which it opens if there is none. Empty if that cannot be done. May
// be called in a handler or a fresh child.
std::optional<int> KeepOwnFile(const char* path, uint64_t tree);

// Joins the file if some process still writes to it. Otherwise moves it to PATH.old and starts a
// new one with the header that `settings()` gives. On failure the earlier file stays where it was.
Result JoinOrCreateFile(const char* path, absl::FunctionRef<format::Header()> settings,
                        Store& store);

}  // namespace profrt

#endif  // PROFRT_RUNTIME_STORE_PROFILE_FILE_H_
