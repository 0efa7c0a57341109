#include "hooks/stand_ins.h"

#include <algorithm>
#include <array>
#include <string_view>
#include <utility>

#include "hooks/callbacks.h"
#include "hooks/fork.h"
#include "hooks/limits.h"
#include "hooks/loader.h"
#include "hooks/namespace_programs.h"
#include "hooks/next.h"
#include "hooks/stand_in_table.h"
#include "hooks/thread.h"
#include "hooks/waits.h"
#include "runtime/arch/detour.h"
#include "runtime/base/placement.h"
#include "runtime/libc/copies.h"
#include "runtime/libc/threads.h"
#include "runtime/lifecycle/fork.h"
#include "runtime/lifecycle/thread.h"
#include "runtime/session/hooking.h"
#include "runtime/settings/own_config.h"
#include "runtime/signals/host_signals.h"

namespace profrt::hooks {

// The hook on syscall(). It jumps on only with a call that it has not made.
extern "C" Detour ProfrtDecideSyscall(const Arguments& arguments);

namespace {

using stand_in_table::Function;
using stand_in_table::kFunctions;
using stand_in_table::Kind;
using enum Kind;

static_assert(kFunctions.size() * kMaxNamespaces <= PROFRT_NUMBERED_DETOURS);

using Addresses = std::array<uintptr_t, kFunctions.size()>;

struct Libc {
  Addresses originals;
  char*** environment;
  uintptr_t execve;
  decltype(&__errno_location) errno_location;
  decltype(&::backtrace) backtrace;
  decltype(&pthread_key_create) create_key;
  decltype(&pthread_key_delete) delete_key;
  bool ends_our_threads;  // Its threads run our exit handler.
};
PROFRT_LARGE constinit std::array<Libc, kMaxNamespaces> libcs = {};
PROFRT_LARGE constinit Addresses shared_hooks = {};

uintptr_t StandIn(size_t number, size_t index) {
  return NumberedDetour(number * kFunctions.size() + index);
}

bool SharesWaits() {
  return config.mode == format::Mode::kWall || signals::kernel_traits.cpu_timers_cut_calls;
}

bool IsWanted(size_t number, size_t index) {
  const Kind kind = kFunctions[index].kind;
  if (number == kOwnLibc) {
    const bool guards_host = kind == kVforks || kind == kClones || shared_hooks[index] != 0;
    return kind <= kCancels || (guards_host && !hooking.is_hooked);
  }
  if ((kind == kWaits || kind == kWaitsOnOwnObject) && !SharesWaits()) return false;
  if (kind < kSetsNoErrno) return kind <= kUnloads || hooking.is_hooked;
  return shared_hooks[index] != 0;
}

// After a late load the host's other uses of signals go past us, so it must not find these changed.
bool CouldHarmUnseen(const Arguments& call) {
  // A child that shares our memory would otherwise make those calls in its parent's name.
  const bool makes_child =
      static_cast<int64_t>(call[0]) == kSysVfork || call[0] == SYS_clone || call[0] == SYS_clone3;
  return makes_child || call[0] == SYS_seccomp || call[0] == SYS_prctl || call[0] == SYS_mlockall ||
         (call[0] == SYS_rt_sigaction && static_cast<int>(call[1]) == signals::kReserved);
}

template <typename Result, typename... Parameters, size_t... kIndex>
Result CallWith(Result (*function)(Parameters...), const Arguments& arguments,
                std::index_sequence<kIndex...>, uintptr_t first) {
  const Arguments all = {first, arguments[0], arguments[1], arguments[2], arguments[3]};
  return function(std::bit_cast<Parameters>(all[kIndex])...);
}

// For a function whose parameters are all of a word's size. The first is the libc's own function.
template <typename... Parameters>
Detour CallInPlaceOf(uintptr_t original, int (*function)(Parameters...),
                     const Arguments& arguments) {
  return Detour::Return(
      CallWith(function, arguments, std::index_sequence_for<Parameters...>(), original));
}

// Lends the namespace's errno to our libc for the call.
template <typename Work>
auto WithErrnoOf(const Libc& libc, const Work& work) {
  int& theirs = *libc.errno_location();
  const int ours = std::exchange(errno, theirs);
  const auto result = work();
  theirs = std::exchange(errno, ours);
  return result;
}

int64_t CallHook(const Libc& libc, size_t index, const Arguments& arguments) {
  return WithErrnoOf(libc, [&] { return Call(shared_hooks[index], arguments); });
}

consteval size_t IndexOf(std::string_view name) {
  size_t index = 0;
  while (name != kFunctions.at(index).name) ++index;
  return index;
}

int64_t ExecBy(const Libc& libc, Kind kind, const Arguments& arguments) {
  const auto exec = [&](uint64_t argv, uint64_t given_environment) {
    const bool is_given = kind == kExecvpe || kind == kExecle;
    const bool is_searched = kind == kExecvp || kind == kExecvpe || kind == kExeclp;
    const Arguments call = {arguments[0], argv,
                            is_given ? given_environment : SyscallArg(*libc.environment)};
    constexpr size_t kSearch = IndexOf("execvpe");
    if (is_searched && shared_hooks[kSearch] != 0 && HasHostsPath(*libc.environment))
      return CallHook(libc, kSearch, call);
    return ExecInNamespace(is_searched ? libc.originals[kSearch] : libc.execve, is_searched, call);
  };
  return kind >= kExecl ? WithListedArguments(arguments, exec) : exec(arguments[1], arguments[2]);
}

// For a call that copies the event to which its argument at `position` points.
int64_t CallWithEvent(const Libc& libc, uintptr_t function, Arguments arguments, size_t position) {
  if (!libc.ends_our_threads) return Call(function, arguments);
  return WithRedirectedEvent(reinterpret_cast<sigevent*>(arguments[position]), [&](sigevent* copy) {
    arguments[position] = SyscallArg(copy);
    return Call(function, arguments);
  });
}

int64_t MakeTimer(const Libc& libc, uintptr_t create, const Arguments& arguments) {
  return WithErrnoOf(libc, [&] {
    return Outcome(WithQueuedSignal(Queued::kTimer, [&] {
      const bool is_made = static_cast<int>(CallWithEvent(libc, create, arguments, 1)) == 0;
      return is_made ? 0 : *libc.errno_location();
    }));
  });
}

void RedirectRequest(const Libc& libc, uint64_t request) {
  if (request != 0 && libc.ends_our_threads)
    RedirectCallback(reinterpret_cast<aiocb*>(request)->aio_sigevent);
}

// A libc that believes that there is one thread makes its waits deaf to cancellation. It stops
// believing so before it finds that this thread's guard cannot be had.
void TellOwnLibcOfThreads() {
  if (!libc::IsSingleThreaded()) return;
  pthread_attr_t impossible;
  pthread_attr_init(&impossible);
  pthread_attr_setguardsize(&impossible, SIZE_MAX);
  pthread_t handle;
  const auto nothing = [](void*) -> void* { return nullptr; };
  if (Next().pthread_create(&handle, &impossible, nothing, nullptr) == 0) pthread_detach(handle);
  pthread_attr_destroy(&impossible);
}

// libpthread puts its own handler on the reserved signal.
void StartLibc(uintptr_t start, const Arguments& arguments) {
  const auto call = [&] { Call(start, arguments); };
  libc::HasParts() && signals::IsOwned(signals::kReserved) ? signals::LetLibcInstall(call) : call();
}

// A thread that is cancelled in a shared wait is unwound by our namespace's libgcc, whose state the
// plugin's destructors hand to their own. That one aborts unless it has unwound something before.
void PrepareUnwinder(const Libc& libc) {
  void* unused = nullptr;
  libc.backtrace(&unused, 1);
}

}  // namespace

Detour ProfrtDecideNumbered(const Arguments& arguments, size_t number) {
  const Libc& libc = libcs[number / kFunctions.size()];
  const size_t index = number % kFunctions.size();
  const uintptr_t original = libc.originals[index];
  const bool shares_waits = &libc != &libcs[kOwnLibc] && SharesWaits();
  switch (const Kind kind = kFunctions[index].kind) {
    case kMakesThread:
    case kMakesC11Thread:
      if (shares_waits) TellOwnLibcOfThreads();
      // Behind our hook, another library's may call what it takes for libc's function.
      if (!libc.ends_our_threads || IsCreatingThread()) break;
      return kind == kMakesThread ? CallInPlaceOf(original, CreatePosixThread, arguments)
                                  : CallInPlaceOf(original, CreateC11Thread, arguments);
    case kCancels:
      if (shares_waits) PrepareUnwinder(libc);
      return Detour::Return(CancelThread(reinterpret_cast<decltype(&pthread_cancel)>(original),
                                         libc.backtrace, arguments[0]));
    case kStartsLibc:
      // The loader calls this between relocation and constructors.
      StartLibc(original, arguments);
      libcs[number / kFunctions.size()].ends_our_threads =
          ReserveExitKey(libc.create_key, libc.delete_key);
      return Detour::Return(0);
    case kForks: {
      // Our libc's locks may be stuck in this child, so the host's constructors are not run.
      EnsureSetUp();
      const int64_t result = Call(original, arguments);
      EnterChild();
      return Detour::Return(result);
    }
    case kVforks:
      PrepareClone(CLONE_VM | CLONE_VFORK);
      break;
    case kClones:
      PrepareClone(static_cast<uint32_t>(arguments[2]));
      break;
    case kUnloads:
      return CallInPlaceOf(original, CloseLibrary, arguments);
    case kExecv:
    case kExecvp:
    case kExecvpe:
    case kExecl:
    case kExeclp:
    case kExecle:
      return Detour::Return(ExecBy(libc, kind, arguments));
    case kRunsShell:
    case kOpensShell:
      return Detour::Return(StartShellInNamespace(
          original, kind == kRunsShell ? ShellCall::kReturnsAtItsEnd : ShellCall::kReturnsAtOnce,
          *libc.environment, arguments));
    case kClosesShell: {
      const int64_t status = Call(original, arguments);
      NoteShellReaped();
      return Detour::Return(status);
    }
    case kSetsUser:
    case kSetsUsers:
      return Detour::Return(ChangeUserInNamespace(original, kind == kSetsUser, arguments));
    case kMakesTimer:
      return Detour::Return(MakeTimer(libc, original, arguments));
    case kEventIsSecond:
      return Detour::Return(CallWithEvent(libc, original, arguments, 1));
    case kListsRequests:
      for (int i = 0; i < static_cast<int>(arguments[2]); ++i)
        RedirectRequest(libc, reinterpret_cast<const uint64_t*>(arguments[1])[i]);
      [[fallthrough]];
    case kEventIsFourth:
      return Detour::Return(CallWithEvent(libc, original, arguments, 3));
    case kRequestIsFirst:
    case kRequestIsSecond:
      RedirectRequest(libc, arguments[kind == kRequestIsFirst ? 0 : 1]);
      break;
    case kWaitsOnOwnObject:
      return Detour::Return(
          WatchFragile(kByItself, reinterpret_cast<int (*)(uint64_t, uint64_t, uint64_t)>(original),
                       arguments[0], arguments[1], arguments[2]));
    case kSetsNoErrno:
      return Detour::JumpTo(shared_hooks[index]);
    case kSyscall: {
      if (!hooking.is_hooked && !CouldHarmUnseen(arguments)) break;
      const Detour detour = WithErrnoOf(libc, [&] { return ProfrtDecideSyscall(arguments); });
      if (detour.target == 0) return detour;
      break;
    }
    case kSearchesAndSpawns:
      if (!HasHostsPath(*libc.environment)) break;
      [[fallthrough]];
    case kSetsErrno:
    case kWaits:
      return Detour::Return(CallHook(libc, index, arguments));
  }
  return Detour::JumpTo(original);
}

void ShareHook(const char* name, uintptr_t hook) {
  for (size_t index = 0; index < kFunctions.size(); ++index) {
    if (std::string_view(name) == kFunctions[index].name) shared_hooks[index] = hook;
  }
}

void InstallStandIns(size_t number, const LoadedElf& file) {
  constexpr size_t kStart = IndexOf(PROFRT_LIBC_EARLY_INIT);
  // Before glibc 2.34 it is libpthread that starts threads off, in its constructor.
  const bool is_whole = !libc::HasParts();
  const auto is_due = [&](size_t index) {
    return IsWanted(number, index) && (is_whole || index != kStart) &&
           file.Contains(file.Find(kFunctions[index].name));
  };
  // A copy gets them all at once, so any of them tells whether it has.
  const auto has_one = [&](const Function& function) {
    const uintptr_t address = file.Find(function.name);
    return address != 0 && !file.Contains(address);
  };
  if (number != kOwnLibc && std::ranges::any_of(kFunctions, has_one)) return;
  Libc& libc = libcs[number];
  if (file.Find("environ") != 0) {
    libc.environment = file.FindAs<char**>("environ");
    libc.execve = file.Find("execve");
    libc.errno_location = file.FindAs<decltype(__errno_location)>("__errno_location");
    libc.backtrace = file.FindAs<decltype(backtrace)>("backtrace");
    libc.ends_our_threads = false;
  }
  const bool has_threads = file.Find("pthread_key_create") != 0;
  if (has_threads) {
    libc.create_key = file.FindAs<decltype(pthread_key_create)>("pthread_key_create");
    libc.delete_key = file.FindAs<decltype(pthread_key_delete)>("pthread_key_delete");
  }
  if (number == kOwnLibc) libc.backtrace = backtrace, libc.ends_our_threads = true;
  static_cast<void>(file.ChangeSymbols([&] {
    for (size_t index = 0; index < kFunctions.size(); ++index) {
      if (!is_due(index)) continue;
      libc.originals[index] = file.Find(kFunctions[index].name);
      file.Redirect(kFunctions[index].name, libc.originals[index], StandIn(number, index));
    }
    if (has_threads && !is_whole && number != kOwnLibc)
      libc.originals[kStart] = file.ReplaceInitializer(StandIn(number, kStart));
  }));
}

uintptr_t StandInFor(uintptr_t address) {
  for (size_t index = 0; index < kFunctions.size() && address != 0; ++index) {
    if (libcs[kOwnLibc].originals[index] == address) return StandIn(kOwnLibc, index);
  }
  return address;
}

}  // namespace profrt::hooks
