// Joins the profile file at a path, or starts a new one there. No descriptor stays open.
//
// Not for a fresh child, which opens nothing.
#ifndef PROFRT_RUNTIME_STORE_PROFILE_FILE_H_
#define PROFRT_RUNTIME_STORE_PROFILE_FILE_H_

#include <cstdint>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "runtime/format/layout.h"
#include "runtime/store/store.h"

namespace profrt {

// The upper bits of a run token name the process tree; the rest tell its files apart.
inline constexpr uint64_t kTreeMask = ~uint64_t{0xffff};

struct OpenResult {
  Store store;
  int error = 0;  // 0 or an errno value.
  std::string_view cause;
};

// Joins a file that `tree` started; ESTALE if it is another's. Until `vet` has seen the store, and
// so the tree's seccomp filters, it makes only system calls that the dynamic loader makes too.
OpenResult JoinOwnFile(const char* path, uint64_t tree, absl::FunctionRef<void(const Store&)> vet);

// Joins the file if some process still writes to it. Otherwise moves it to PATH.old and starts a
// new one with the header that `settings()` gives. On failure the earlier file stays where it was.
OpenResult JoinOrCreateFile(const char* path, absl::FunctionRef<format::Header()> settings);

}  // namespace profrt

#endif  // PROFRT_RUNTIME_STORE_PROFILE_FILE_H_
