// The functions that have stand-ins. A test lists each hook that is not here, with the reason.
#ifndef PROFRT_HOOKS_STAND_IN_TABLE_H_
#define PROFRT_HOOKS_STAND_IN_TABLE_H_

#include <array>
#include <cstdint>

#include "runtime/libc/symbols.h"

namespace profrt::hooks::stand_in_table {

// In the order of the groups that use them.
enum Kind : uint8_t {
  // For any libc.
  kMakesThread,
  kMakesC11Thread,
  kCancels,
  // For that of another namespace. After a late load, a few of these are for our own too.
  kStartsLibc,
  kForks,
  kVforks,
  kClones,
  kUnloads,
  // Likewise, but only where our own libc's functions are hooked.
  kExecv,
  kExecvp,
  kExecvpe,
  kExecl,
  kExeclp,
  kExecle,
  kRunsShell,
  kOpensShell,
  kClosesShell,
  kSetsUser,
  kSetsUsers,
  kMakesTimer,
  kEventIsSecond,
  kEventIsFourth,
  kRequestIsFirst,
  kRequestIsSecond,
  kListsRequests,
  kWaitsOnOwnObject,
  // Those that end in our own hook, and so in our own libc.
  kSetsNoErrno,
  kSetsErrno,
  kSearchesAndSpawns,
  kSyscall,
  kWaits,
};

struct Function {
  char name[20];  // A pointer would cost every program a relocation.
  Kind kind;
};

// clang-format off
inline constexpr auto kFunctions = std::to_array<Function>({
    {"pthread_create", kMakesThread}, {"thrd_create", kMakesC11Thread}, {"pthread_cancel", kCancels},
    {PROFRT_LIBC_EARLY_INIT, kStartsLibc},
    {"fork", kForks}, {"_Fork", kForks}, {"daemon", kForks}, {"forkpty", kForks},
    {"vfork", kVforks}, {"clone", kClones}, {"dlclose", kUnloads},
    {"execv", kExecv}, {"execvp", kExecvp}, {"execvpe", kExecvpe},
    {"execl", kExecl}, {"execlp", kExeclp}, {"execle", kExecle},
    {"system", kRunsShell}, {"popen", kOpensShell}, {"pclose", kClosesShell},
    {"setuid", kSetsUser}, {"seteuid", kSetsUser}, {"setreuid", kSetsUsers},
    {"setresuid", kSetsUsers},
    {"timer_create", kMakesTimer}, {"mq_notify", kEventIsSecond}, {"getaddrinfo_a", kEventIsFourth},
    {"aio_read", kRequestIsFirst}, {"aio_read64", kRequestIsFirst}, {"aio_write", kRequestIsFirst},
    {"aio_write64", kRequestIsFirst}, {"aio_fsync", kRequestIsSecond},
    {"aio_fsync64", kRequestIsSecond}, {"lio_listio", kListsRequests},
    {"lio_listio64", kListsRequests},
    {"aio_suspend", kWaitsOnOwnObject}, {"aio_suspend64", kWaitsOnOwnObject},
    {"fclose", kWaitsOnOwnObject},
    {"_exit", kSetsNoErrno}, {"_Exit", kSetsNoErrno}, {"__longjmp_chk", kSetsNoErrno},
    {"setcontext", kSetsNoErrno}, {"swapcontext", kSetsNoErrno}, {"pthread_sigmask", kSetsNoErrno},
    {"pthread_setname_np", kSetsNoErrno}, {"pthread_sigqueue", kSetsNoErrno},
    {"sigaction", kSetsErrno}, {"__sigaction", kSetsErrno}, {"signal", kSetsErrno},
    {"bsd_signal", kSetsErrno}, {"ssignal", kSetsErrno}, {"sysv_signal", kSetsErrno},
    {"__sysv_signal", kSetsErrno}, {"sigset", kSetsErrno}, {"sigignore", kSetsErrno},
    {"siginterrupt", kSetsErrno}, {"sigaltstack", kSetsErrno}, {"sigprocmask", kSetsErrno},
    {"prctl", kSetsErrno}, {"execve", kSetsErrno}, {"execveat", kSetsErrno},
    {"fexecve", kSetsErrno}, {"sighold", kSetsErrno}, {"sigblock", kSetsErrno},
    {"sigsetmask", kSetsErrno}, {"signalfd", kSetsErrno}, {"sigqueue", kSetsErrno},
    {"mlockall", kSetsErrno}, {"setrlimit", kSetsErrno}, {"setrlimit64", kSetsErrno},
    {"prlimit", kSetsErrno}, {"prlimit64", kSetsErrno}, {"chroot", kSetsErrno},
    {"pivot_root", kSetsErrno}, {"setns", kSetsErrno}, {"close_range", kSetsErrno},
    {"closefrom", kSetsErrno},
    {"posix_spawn", kSetsErrno}, {"posix_spawnp", kSearchesAndSpawns},
    {"pidfd_spawn", kSetsErrno}, {"pidfd_spawnp", kSearchesAndSpawns},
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
    {"getrandom", kWaits}, {"tcdrain", kWaits}, {"sched_yield", kWaits}, {"sigwait", kWaits},
    {"sem_wait", kWaits}, {"__pread_chk", kWaits}, {"__pread64_chk", kWaits}, {"preadv", kWaits},
    {"preadv64", kWaits}, {"preadv2", kWaits}, {"preadv64v2", kWaits}, {"pwrite", kWaits},
    {"pwrite64", kWaits}, {"pwritev", kWaits}, {"pwritev64", kWaits}, {"pwritev2", kWaits},
    {"pwritev64v2", kWaits}, {"splice", kWaits}, {"copy_file_range", kWaits}, {"fallocate", kWaits},
    {"fallocate64", kWaits}, {"posix_fallocate", kWaits}, {"posix_fallocate64", kWaits},
});
// clang-format on

}  // namespace profrt::hooks::stand_in_table

#endif  // PROFRT_HOOKS_STAND_IN_TABLE_H_
