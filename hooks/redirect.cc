#include "hooks/redirect.h"

#include <algorithm>
#include <array>
#include <bit>
#include <bitset>
#include <mutex>
#include <string_view>

#include "hooks/lookup.h"
#include "hooks/next.h"
#include "hooks/stand_ins.h"
#include "runtime/base/placement.h"
#include "runtime/libc/copies.h"
#include "runtime/libc/modules.h"
#include "runtime/libc/symbols.h"
#include "runtime/lifecycle/fork.h"
#include "runtime/session/hooking.h"
#include "runtime/threads/fork_safe_lock.h"
#include "runtime/unwind/module.h"

namespace profrt::hooks {
namespace {

// Never held while asking the loader anything, as a constructor that waits here holds the loader's.
constinit ForkSafeLock change_lock;
constinit std::atomic<bool> has_redirected_libc = false;
constinit std::atomic<bool> has_redirected_copies = false;

// The hooks that lead to libc with no other library's in between. Only they may take libc's place:
// the other library would ask for libc's function and be led back to itself, and the plugin was
// meant to go round it.
class DirectHooks {
 public:
  DirectHooks() {
    // They are loaded now, before a plugin can be bound to them and while we hold no lock.
    libc::ForEachPart([](const LoadedElf&) {});
    using Table = std::array<uintptr_t, sizeof(NextFunctions) / sizeof(uintptr_t)>;
    const auto forwarded = std::bit_cast<Table>(Next());
    const bool is_alone = std::ranges::all_of(forwarded, [&](uintptr_t next) {
      return next == 0 || ours_.Contains(next) || IsLibcs(next);
    });
    ForEachHook([&](size_t index, const char* name) {
      const uintptr_t next = FindNext(name);
      // A hook that does not forward to its namesake, such as signal, may end in any other.
      is_direct_[index] = IsLibcs(next) && (is_alone || std::ranges::count(forwarded, next) != 0);
    });
  }

  void ForEach(absl::FunctionRef<void(const char* name, uintptr_t hook)> visit) const {
    ForEachHook([&](size_t index, const char* name) {
      if (is_direct_[index]) visit(name, ours_.Find(name));
    });
  }

 private:
  static bool IsLibcs(uintptr_t address) {
    bool is_in_part = false;
    libc::ForEachPart([&](const LoadedElf& part) { is_in_part |= part.Contains(address); });
    return is_in_part;
  }

  void ForEachHook(absl::FunctionRef<void(size_t index, const char* name)> visit) const {
    size_t index = 0;
    ours_.ForEachExport([&](const char* name) {
      if (index < kMaxRedirections) visit(index++, name);
    });
  }

  LoadedElf ours_ = LoadedElf::ThisLibrary();
  std::bitset<kMaxRedirections> is_direct_;
};

bool IsInterposing() {
  Next();
  EnsureSetUp();
  return hooking.is_hooked && !hooking.is_second_copy;
}

void Once(std::atomic<bool>& is_done, absl::FunctionRef<void(const DirectHooks&)> change) {
  if (is_done || !IsInterposing()) return;
  const DirectHooks hooks;
  const std::scoped_lock lock(change_lock);
  if (!is_done) change(hooks);
  is_done = true;
}

bool SetsActionsThroughUs(const LoadedElf& libc) {
  const LoadedElf ours = LoadedElf::ThisLibrary();
  return ours.Contains(libc.Find("sigaction")) && ours.Contains(libc.Find("signal"));
}

void InstallOwnStandIns() {
  InstallStandIns(kOwnLibc, LoadedElf::At(libc::LoadPartFor("pthread_create").l_addr));
}

void OnLibcCopy(size_t number, const LoadedElf& libc) {
  hooking.may_be_bypassed = true;
  InstallStandIns(number, libc);
}

}  // namespace

void RedirectLibc() {
  Once(has_redirected_libc, [](const DirectHooks& hooks) {
    libc::ForEachPart([&](const LoadedElf& part) {
      static_cast<void>(part.ChangeSymbols([&] {
        hooks.ForEach([&](const char* name, uintptr_t hook) {
          const uintptr_t original = part.Find(name);
          if (original == 0) return;
          NoteRedirection(hook, original);
          part.Redirect(name, original, hook);
        });
      }));
    });
    InstallOwnStandIns();
    if (!SetsActionsThroughUs(LoadedElf::Libc())) hooking.may_be_bypassed = true;
  });
}

void RedirectLibcCopies() {
  Once(has_redirected_copies, [](const DirectHooks& hooks) {
    hooking.may_be_bypassed = true;
    hooks.ForEach(ShareHook);
    WatchForLibcCopies(OnLibcCopy);
  });
}

PROFRT_START_PATH void RedirectAfterLateLoad() {
  if (libc::HooksPrecedeLibc()) return;
  Next();
  if (hooking.is_second_copy) return;
  hooking.may_be_bypassed = true;
  DirectHooks().ForEach([](const char* name, uintptr_t hook) {
    for (const std::string_view needed : {"prctl", "syscall", "mlockall"}) {
      if (name == needed) ShareHook(name, hook);
    }
  });
  if (libc::HasParts()) InstallStandIns(kOwnLibc, LoadedElf::Libc());
  InstallOwnStandIns();
  RebindAllModules([](const LoadedElf::Import& import) { return StandInFor(import.address); });
  WatchForLibcCopies(OnLibcCopy);
}

}  // namespace profrt::hooks
