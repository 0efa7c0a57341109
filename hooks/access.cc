// A process that changes its user or its root may lose the way to the profile, and then keeps a
// descriptor for the programs that it executes (runtime/exec/handover.h). Those who start
// programs close all descriptors first, as Python does, so that one is spared. It is closed on exec
// unless the program is to have it.

#include "hooks/access.h"

#include <algorithm>
#include <initializer_list>

#include "hooks/next.h"
#include "runtime/exec/handover.h"
#include "runtime/sample/program_path.h"
#include "runtime/session/session.h"

namespace profrt::hooks {
namespace {

template <typename Call>
auto KeepingAccess(const Call& call) {
  KeepProgramPath();
  KeepAccess();
  const auto result = call();
  ReviewAccess();
  return result;
}

// Many programs set the user that they have already.
template <typename Call>
auto ChangingUser(std::initializer_list<uint64_t> users, const Call& call) {
  const auto is_new = [](uint64_t user) {
    const auto id = static_cast<uid_t>(user);
    return id != static_cast<uid_t>(-1) && id != Syscall(SYS_geteuid);
  };
  if (IsProfiling() && std::ranges::any_of(users, is_new)) KeepAccess();
  const auto result = call();
  ReviewAccess();
  return result;
}

// With no `kinds`, it is whichever the descriptor names.
template <typename Call>
auto EnteringNamespaces(uint64_t kinds, const Call& call) {
  const auto may_be = [&](uint64_t some) { return kinds == 0 || (kinds & some) != 0; };
  const auto result = may_be(CLONE_NEWNS | CLONE_NEWUSER) ? KeepingAccess(call) : call();
  if (result == 0 && may_be(CLONE_NEWPID)) cpu_reporter.NoteOtherPidNamespace();
  return result;
}

// Calls `close_range(first, last)` for the parts on either side of our descriptor.
template <typename Call>
int64_t ClosingAround(unsigned first, unsigned last, unsigned flags, const Call& close_range) {
  const std::optional<unsigned> kept = kept_descriptor::Find();
  if (!kept || *kept < first || *kept > last || (flags & CLOSE_RANGE_CLOEXEC) != 0) {
    return close_range(first, last);
  }
  const int64_t result = first < *kept ? close_range(first, *kept - 1) : 0;
  return result == 0 && *kept < last ? close_range(*kept + 1, last) : result;
}

}  // namespace

bool SparesKeptDescriptor() {
  // A host may close what /proc lists until it lists nothing.
  constexpr int kMaxTimes = 4;
  static constinit std::atomic<int64_t> spared_in = 0;
  static constinit std::atomic<int> times = 0;
  if (!kept_descriptor::Find()) return false;
  const int64_t pid = Syscall(SYS_getpid);
  if (spared_in.exchange(pid) != pid) times = 0;
  return ++times <= kMaxTimes;
}

std::optional<int64_t> InterceptAccessCall(SyscallForwarder forward, int64_t number,
                                           SyscallArgs args) {
  const auto call = [&] { return forward(number, args); };
  switch (number) {
    case SYS_setuid:
      return ChangingUser({args[0]}, call);
    case SYS_setreuid:
    case SYS_setresuid:
      return ChangingUser({args[0], args[1]}, call);
    case SYS_chroot:
    case SYS_pivot_root:
      return KeepingAccess(call);
    case SYS_setns:
      return EnteringNamespaces(static_cast<unsigned>(args[1]), call);
    case SYS_close:
      return SparesFromClose(static_cast<int>(args[0])) ? std::optional<int64_t>(0) : std::nullopt;
    case SYS_close_range:
      return ClosingAround(args[0], args[1], args[2], [&](unsigned first, unsigned last) {
        return forward(number, {first, last, args[2]});
      });
    default:
      return std::nullopt;
  }
}

PROFRT_EXPORT int setuid(uid_t user) noexcept {
  return ChangingUser({user}, [&] { return Next().setuid(user); });
}

PROFRT_EXPORT int seteuid(uid_t effective) noexcept {
  return ChangingUser({effective}, [&] { return Next().seteuid(effective); });
}

PROFRT_EXPORT int setreuid(uid_t real, uid_t effective) noexcept {
  return ChangingUser({real, effective}, [&] { return Next().setreuid(real, effective); });
}

PROFRT_EXPORT int setresuid(uid_t real, uid_t effective, uid_t saved) noexcept {
  return ChangingUser({real, effective}, [&] { return Next().setresuid(real, effective, saved); });
}

PROFRT_EXPORT int chroot(const char* path) noexcept {
  return KeepingAccess([&] { return Next().chroot(path); });
}

PROFRT_EXPORT int pivot_root(const char* root, const char* old_root) noexcept {
  return KeepingAccess([&] { return Next().pivot_root(root, old_root); });
}

PROFRT_EXPORT int setns(int fd, int kinds) noexcept {
  return EnteringNamespaces(kinds, [&] { return Next().setns(fd, kinds); });
}

PROFRT_EXPORT int close_range(unsigned first, unsigned last, int flags) noexcept {
  return static_cast<int>(ClosingAround(first, last, flags, [&](unsigned from, unsigned to) {
    return Next().close_range(from, to, flags);
  }));
}

PROFRT_EXPORT void closefrom(int first) noexcept {
  const int kept = kept_descriptor::Find().value_or(-1);
  first = std::max(first, 0);
  if (first < kept && Next().close_range(first, kept - 1, 0) != 0) {
    const int saved_errno = errno;
    for (int fd = first; fd < kept; ++fd) Next().syscall(SYS_close, fd);
    errno = saved_errno;
  }
  Next().closefrom(std::max(first, kept + 1));
}

// Python starts its subprocesses with this from 3.13 on. There is no action for a range.
PROFRT_EXPORT int posix_spawn_file_actions_addclosefrom_np(posix_spawn_file_actions_t* actions,
                                                           int first) noexcept {
  constexpr int kMaxActions = 1024;
  const auto next = Next().posix_spawn_file_actions_addclosefrom_np;
  const int kept = kept_descriptor::Find().value_or(-1);
  // libc refuses a number that is past the limit on descriptors.
  if (first < 0 || first > kept || kept > kMaxActions || kept + 1 >= getdtablesize()) {
    return next(actions, first);
  }
  for (int fd = first; fd < kept; ++fd) {
    if (const int error = posix_spawn_file_actions_addclose(actions, fd); error != 0) return error;
  }
  return next(actions, kept + 1);
}

}  // namespace profrt::hooks
