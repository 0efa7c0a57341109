#include "hooks/stand_ins.h"

#include <algorithm>
#include <array>
#include <string_view>
#include <utility>

#include "hooks/detour_x86_64.h"
#include "hooks/fork.h"
#include "hooks/loader.h"
#include "hooks/next.h"
#include "hooks/thread.h"
#include "runtime/loader/libc_copies.h"
#include "runtime/profiler/process_life.h"
#include "runtime/profiler/thread_life.h"

namespace profrt::hooks {
namespace {

// In the order of the groups that use them.
enum Kind : uint8_t {
  // For any libc.
  kMakesThread,
  kMakesC11Thread,
  kCancels,
  // For that of another namespace.
  kStartsLibc,
  kForks,
  kVforks,
  kClones,
  kUnloads,
  // Those that end in our own hook, and so in our own libc.
  kSetsNoErrno,
  kSetsErrno,
  kSyscall,
  kWaits,
};

struct Function {
  char name[20];  // A pointer would cost every program a relocation.
  Kind kind;
};

// clang-format off
constexpr auto kFunctions = std::to_array<Function>({
    {"pthread_create", kMakesThread}, {"thrd_create", kMakesC11Thread}, {"pthread_cancel", kCancels},
    {"__libc_early_init", kStartsLibc},
    {"fork", kForks}, {"_Fork", kForks}, {"daemon", kForks}, {"forkpty", kForks},
    {"vfork", kVforks}, {"clone", kClones}, {"dlclose", kUnloads},
    {"_exit", kSetsNoErrno}, {"_Exit", kSetsNoErrno}, {"__longjmp_chk", kSetsNoErrno},
    {"setcontext", kSetsNoErrno}, {"swapcontext", kSetsNoErrno}, {"pthread_sigmask", kSetsNoErrno},
    {"pthread_setname_np", kSetsNoErrno},
    {"sigaction", kSetsErrno}, {"__sigaction", kSetsErrno}, {"signal", kSetsErrno},
    {"bsd_signal", kSetsErrno}, {"ssignal", kSetsErrno}, {"sysv_signal", kSetsErrno},
    {"__sysv_signal", kSetsErrno}, {"sigset", kSetsErrno}, {"sigignore", kSetsErrno},
    {"siginterrupt", kSetsErrno}, {"sigaltstack", kSetsErrno}, {"sigprocmask", kSetsErrno},
    {"prctl", kSetsErrno}, {"execve", kSetsErrno}, {"execveat", kSetsErrno},
    {"fexecve", kSetsErrno},
    {"syscall", kSyscall},
    {"nanosleep", kWaits}, {"clock_nanosleep", kWaits}, {"sleep", kWaits}, {"usleep", kWaits},
    {"thrd_sleep", kWaits}, {"pause", kWaits}, {"poll", kWaits}, {"__poll_chk", kWaits},
    {"ppoll", kWaits}, {"__ppoll_chk", kWaits}, {"select", kWaits}, {"pselect", kWaits},
    {"epoll_wait", kWaits}, {"epoll_pwait", kWaits}, {"epoll_pwait2", kWaits},
    {"sigsuspend", kWaits}, {"__xpg_sigpause", kWaits}, {"sigtimedwait", kWaits},
    {"sigwaitinfo", kWaits}, {"sem_timedwait", kWaits}, {"sem_clockwait", kWaits},
    {"semop", kWaits}, {"semtimedop", kWaits}, {"msgrcv", kWaits}, {"msgsnd", kWaits},
    {"read", kWaits}, {"__read_chk", kWaits}, {"readv", kWaits}, {"recv", kWaits},
    {"__recv_chk", kWaits}, {"recvfrom", kWaits}, {"__recvfrom_chk", kWaits}, {"recvmsg", kWaits},
    {"recvmmsg", kWaits}, {"pread", kWaits}, {"pread64", kWaits}, {"close", kWaits},
    {"ioctl", kWaits}, {"accept", kWaits}, {"accept4", kWaits}, {"connect", kWaits},
    {"write", kWaits}, {"writev", kWaits}, {"send", kWaits}, {"sendto", kWaits},
    {"sendmsg", kWaits}, {"sendmmsg", kWaits}, {"sendfile", kWaits}, {"sendfile64", kWaits},
    {"getrandom", kWaits}, {"tcdrain", kWaits},
});
// clang-format on
static_assert(kFunctions.size() * kMaxNamespaces <= PROFRT_NUMBERED_DETOURS);

using Addresses = std::array<uintptr_t, kFunctions.size()>;

struct Libc {
  Addresses originals;
  decltype(&__errno_location) errno_location;
  decltype(&::backtrace) backtrace;
  decltype(&pthread_key_create) create_key;
  decltype(&pthread_key_delete) delete_key;
  bool ends_our_threads;  // Its threads run our exit handler.
};
constinit std::array<Libc, kMaxNamespaces> libcs = {};
constinit Addresses shared_hooks = {};

uintptr_t StandIn(size_t number, size_t index) {
  return NumberedDetour(number * kFunctions.size() + index);
}

bool SharesWaits() { return config.mode == format::Mode::kWall; }

bool IsWanted(size_t number, size_t index) {
  const Kind kind = kFunctions[index].kind;
  if (number == kOwnLibc) return kind <= kCancels;
  return kind < kSetsNoErrno || (shared_hooks[index] != 0 && (kind != kWaits || SharesWaits()));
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

// For any function of integers and pointers. Only syscall() takes a seventh.
int64_t Call(uintptr_t function, const Arguments& arguments) {
  using Word = uint64_t;
  const auto [a, b, c, d, e, f] = arguments;
  return reinterpret_cast<int64_t (*)(Word, Word, Word, Word, Word, Word, Word)>(function)(
      a, b, c, d, e, f, 0);
}

// Lends the namespace's errno to our libc for the call.
Detour CallHook(const Libc& libc, size_t index, const Arguments& arguments) {
  int& theirs = *libc.errno_location();
  const int ours = std::exchange(errno, theirs);
  const int64_t result = Call(shared_hooks[index], arguments);
  theirs = std::exchange(errno, ours);
  return Detour::Return(result);
}

bool IsWatchedSyscall(uint64_t number) {
  constexpr std::array<uint64_t, 5> kWatched = {SYS_seccomp, SYS_prctl, SYS_rt_sigaction,
                                                SYS_rt_sigprocmask, SYS_sigaltstack};
  return std::ranges::count(kWatched, number) != 0;
}

// A libc that believes that there is one thread makes its waits deaf to cancellation. It stops
// believing so before it finds that this thread's guard cannot be had.
void TellOwnLibcOfThreads() {
  if (__libc_single_threaded == 0) return;
  pthread_attr_t impossible;
  pthread_attr_init(&impossible);
  pthread_attr_setguardsize(&impossible, SIZE_MAX);
  pthread_t handle;
  const auto nothing = [](void*) -> void* { return nullptr; };
  if (Next().pthread_create(&handle, &impossible, nothing, nullptr) == 0) pthread_detach(handle);
  pthread_attr_destroy(&impossible);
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
      Call(original, arguments);
      libcs[number / kFunctions.size()].ends_our_threads =
          ReserveExitKey(libc.create_key, libc.delete_key);
      return Detour::Return(0);
    case kForks: {
      // Our libc's locks may be stuck in this child, so the host's constructors are not run.
      EnsureCurrent();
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
    case kSetsNoErrno:
      return Detour::JumpTo(shared_hooks[index]);
    case kSyscall:
      if (!IsWatchedSyscall(arguments[0])) break;
      [[fallthrough]];
    case kSetsErrno:
    case kWaits:
      return CallHook(libc, index, arguments);
  }
  return Detour::JumpTo(original);
}

void ShareHook(const char* name, uintptr_t hook) {
  for (size_t index = 0; index < kFunctions.size(); ++index) {
    if (std::string_view(name) == kFunctions[index].name) shared_hooks[index] = hook;
  }
}

void InstallStandIns(size_t number, const LoadedElf& file) {
  const auto is_due = [&](size_t index) {
    return IsWanted(number, index) && file.Contains(file.Find(kFunctions[index].name));
  };
  // A copy gets them all at once, and its first tells whether it has.
  if (number != kOwnLibc && !is_due(0)) return;
  Libc& libc = libcs[number];
  libc = {.originals = {},
          .errno_location = file.FindAs<decltype(__errno_location)>("__errno_location"),
          .backtrace = file.FindAs<decltype(backtrace)>("backtrace"),
          .create_key = file.FindAs<decltype(pthread_key_create)>("pthread_key_create"),
          .delete_key = file.FindAs<decltype(pthread_key_delete)>("pthread_key_delete"),
          .ends_our_threads = number == kOwnLibc};
  static_cast<void>(file.ChangeSymbols([&] {
    for (size_t index = 0; index < kFunctions.size(); ++index) {
      if (!is_due(index)) continue;
      libc.originals[index] = file.Find(kFunctions[index].name);
      file.Redirect(kFunctions[index].name, libc.originals[index], StandIn(number, index));
    }
  }));
}

uintptr_t StandInFor(uintptr_t address) {
  for (size_t index = 0; IsWanted(kOwnLibc, index) && address != 0; ++index) {
    if (libcs[kOwnLibc].originals[index] == address) return StandIn(kOwnLibc, index);
  }
  return address;
}

}  // namespace profrt::hooks
