#include "runtime/profiler/memory_lock.h"

#include <sys/mman.h>

#include <utility>

#include "runtime/profiler/process_life.h"
#include "runtime/profiler/session.h"

namespace profrt {
namespace {

// Calls `work` with all but the first page of a shared mapping gone. Returns where the mapping is
// afterwards; null if it was, or if it is lost.
template <typename T>
T* WithMappingShrunk(T* mapping, size_t size, absl::FunctionRef<void()> work) {
  const bool is_shrunk = mapping != nullptr &&
                         IsAllowed(SYS_mremap, mapping, kPageSize, size, MREMAP_MAYMOVE) &&
                         IsAllowed(SYS_munlock, mapping, kPageSize) &&
                         Syscall(SYS_mremap, mapping, size, kPageSize, 0) >= 0;
  work();
  return is_shrunk ? static_cast<T*>(GrowUnlocked(mapping, size)) : mapping;
}

}  // namespace

int LockAllMemory(int flags, absl::FunctionRef<int()> lock) {
  if (IsInVfork()) return lock();
  int result = 0;
  const auto call = [&] {
    result = lock();
    if (result == 0) are_new_pages_locked = (flags & MCL_FUTURE) != 0;
  };
  // A child that another thread forks meanwhile finds no session, and none of these addresses.
  const auto call_without_ours = [&](Session& session) {
    SiteCache* const cache = std::exchange(session.cache, nullptr);
    Store store = std::exchange(session.store, {});
    session.cache = WithMappingShrunk(cache, sizeof(SiteCache), [&] {
      store.MoveTo(WithMappingShrunk(store.mapping().data(), store.mapping().size(), call));
    });
    session.store = store;
  };
  if ((flags & MCL_CURRENT) == 0 || !WithSessionSuspended(call_without_ours)) call();
  return result;
}

}  // namespace profrt
