#include "runtime/restrictions/memory_lock.h"

#include <sys/mman.h>

#include <algorithm>
#include <optional>
#include <utility>

#include "runtime/base/files.h"
#include "runtime/lifecycle/fork.h"
#include "runtime/lifecycle/start_stop.h"
#include "runtime/signals/stacks.h"

namespace profrt {
namespace {

// The first of our large mappings that overlaps `range`; empty at its end if none does.
AddressRange FirstOfOurs(AddressRange range) {
  AddressRange first = {range.end, range.end};
  const auto consider = [&](std::span<const std::byte> bytes) {
    const auto begin = reinterpret_cast<uintptr_t>(bytes.data());
    const uintptr_t end = (begin + bytes.size() + PageSize() - 1) & -PageSize();
    if (begin != 0 && begin < first.begin && end > range.begin) first = {begin, end};
  };
  consider(std::as_bytes(SessionHolder::session().store.mapping()));
  consider({reinterpret_cast<const std::byte*>(SessionHolder::session().cache), sizeof(SiteCache)});
  thread_registry.ForEachMapping(consider);
  return first;
}

// False if there is no list of them.
bool ForEachOfTheHosts(absl::FunctionRef<void(uintptr_t begin, size_t size)> visit) {
  bool has_any = false;
  FindLine("/proc/self/maps", [&](std::string_view line) {
    has_any = true;
    std::string_view begin = ConsumeUntil(line, '-');
    AddressRange range = {ConsumeNumber(begin, 16).value_or(0),
                          ConsumeNumber(line, 16).value_or(0)};
    // The kernel lists neighbours as one, ours and the host's alike.
    while (range.begin < range.end && !line.ends_with("[vsyscall]")) {
      const AddressRange ours = FirstOfOurs(range);
      if (ours.begin > range.begin) visit(range.begin, ours.begin - range.begin);
      range.begin = ours.end;
    }
    return false;
  });
  return has_any;
}

// As MCL_CURRENT. Empty, with nothing locked, if that cannot be done so.
std::optional<int> LockOneByOne(bool is_on_fault) {
  int error = 0;
  // With nothing faulted in, the limit is all that can fail, unless the mapping has just gone.
  const auto mark = [&](uintptr_t begin, size_t size) {
    const int refusal = error == 0 ? ErrorOf(Syscall(SYS_mlock2, begin, size, MLOCK_ONFAULT)) : 0;
    if (refusal != 0 && Syscall(SYS_msync, begin, size, MS_ASYNC) != -ENOMEM) error = refusal;
  };
  if (!IsAllowed(SYS_mlock2) || !IsAllowed(SYS_mlock) || !ForEachOfTheHosts(mark) ||
      error == ENOSYS)
    return std::nullopt;
  if (error != 0 || !is_on_fault) {
    ForEachOfTheHosts([&](uintptr_t begin, size_t size) {
      Syscall(error != 0 ? SYS_munlock : SYS_mlock, begin, size);
    });
  }
  return error;
}

// Calls `work` with all but the first page of a shared mapping gone. Returns where the mapping is
// afterwards; null if it was, or if it is lost.
template <typename T>
T* WithMappingShrunk(T* mapping, size_t size, absl::FunctionRef<void()> work) {
  const bool is_shrunk = mapping != nullptr &&
                         IsAllowed(SYS_mremap, mapping, PageSize(), size, MREMAP_MAYMOVE) &&
                         IsAllowed(SYS_munlock, mapping, PageSize()) &&
                         Syscall(SYS_mremap, mapping, size, PageSize(), 0) >= 0;
  work();
  return is_shrunk ? static_cast<T*>(GrowUnlocked(mapping, size)) : mapping;
}

int LockWithOursShrunk(absl::FunctionRef<int()> lock) {
  int error = 0;
  const auto call = [&] { error = lock(); };
  // A child that another thread forks meanwhile finds no session, and none of these addresses.
  const auto call_without_ours = [&](Session& session) {
    SiteCache* const cache = std::exchange(session.cache, nullptr);
    Store store = std::exchange(session.store, {});
    session.cache = WithMappingShrunk(cache, sizeof(SiteCache), [&] {
      store.MoveTo(WithMappingShrunk(store.mapping().data(), store.mapping().size(), call));
    });
    session.store = store;
  };
  return WithSessionSuspended(call_without_ours) ? error : lock();
}

int LockCurrent(int flags, absl::FunctionRef<int(int)> lock) {
  std::optional<int> error;
  signals::RunOnOurStack([&] { error = LockOneByOne((flags & MCL_ONFAULT) != 0); });
  // Without MCL_FUTURE, only the real call can take back an earlier one with it.
  const bool ends_future = (flags & MCL_FUTURE) == 0 && are_new_pages_locked;
  if (!error || (error == 0 && ends_future)) return LockWithOursShrunk([&] { return lock(flags); });
  return error != 0 || (flags & MCL_FUTURE) == 0 ? *error : lock(flags & ~MCL_CURRENT);
}

}  // namespace

int LockAllMemory(int flags, absl::FunctionRef<int(int)> lock) {
  const bool is_valid = (flags & ~(MCL_CURRENT | MCL_FUTURE | MCL_ONFAULT)) == 0;
  if (!is_valid || IsInVfork()) return lock(flags);
  EnsureSetUp();
  const int error = (flags & MCL_CURRENT) != 0 ? LockCurrent(flags, lock) : lock(flags);
  if (error == 0) are_new_pages_locked = (flags & MCL_FUTURE) != 0;
  return error;
}

}  // namespace profrt
