// The functions that the hooks stand in front of: libc's, or those of another library that hooks
// them.
//
// Signal safety: Next() may be called in a handler or a fresh child. An optional function that was
// not there at load is looked for at its first call, on the condition of runtime/libc/symbols.h.
#ifndef PROFRT_HOOKS_NEXT_H_
#define PROFRT_HOOKS_NEXT_H_

#include <aio.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <mqueue.h>
#include <netdb.h>
#include <poll.h>
#include <pthread.h>
#include <pty.h>
#include <sched.h>
#include <semaphore.h>
#include <spawn.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/msg.h>
#include <sys/prctl.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <sys/select.h>
#include <sys/sem.h>
#include <sys/sendfile.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <threads.h>
#include <ucontext.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <csetjmp>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <ctime>

#include "runtime/api/export.h"
#include "runtime/libc/functions.h"

// Another of glibc's names for a hook in the same file.
#define PROFRT_ALIAS(name, hook) \
  asm(".globl " #name "\n.type " #name ", @function\n.set " #name ", " #hook)

// No header of libc's declares it.
PROFRT_EXPORT int pivot_root(const char* root, const char* old_root) noexcept;

// Obsolete calls are hooked too.
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"

// clang-format off
#define PROFRT_NEXT_FUNCTIONS(X)                                                                  \
  X(__libc_start_main) X(_exit) X(dl_iterate_phdr) X(syscall) X(prctl)                            \
  X(fork) X(vfork) X(clone) X(daemon) X(wait4) X(waitid) X(system) X(pclose)                      \
  X(execve) X(execv) X(execvp) X(execvpe) X(fexecve) X(posix_spawn) X(posix_spawnp)               \
  X(popen) X(setuid) X(seteuid) X(setreuid) X(setresuid) X(chroot) X(pivot_root) X(setns)         \
  X(sigaction) X(sigprocmask) X(sighold) X(signalfd) X(sigwait) X(siglongjmp)                     \
  X(nanosleep) X(clock_nanosleep) X(sleep) X(usleep) X(pause)                                     \
  X(poll) X(ppoll) X(select) X(pselect) X(epoll_wait) X(epoll_pwait)                              \
  X(sigsuspend) X(sigtimedwait) X(semop) X(semtimedop) X(msgrcv) X(msgsnd)                        \
  X(read) X(readv) X(recv) X(recvfrom) X(recvmsg) X(recvmmsg) X(accept) X(accept4) X(connect)     \
  X(write) X(writev) X(send) X(sendto) X(sendmsg) X(sendmmsg) X(sendfile) X(getrandom) X(tcdrain) \
  X(pread) X(preadv) X(pwrite) X(pwritev)                                                         \
  X(close) X(fclose) X(ioctl) X(splice) X(copy_file_range) X(fallocate) X(posix_fallocate)        \
  X(sched_yield) X(pthread_cond_wait) X(pthread_cond_timedwait)                                   \
  X(clock_gettime) X(clock) X(getrusage) X(mlockall) X(setrlimit) X(prlimit) X(sigqueue)          \
  /* Only glibc has these, and only its programs call them. */                                    \
  X(__longjmp_chk) X(__poll_chk) X(__ppoll_chk) X(__read_chk) X(__pread_chk) X(__recv_chk)        \
  X(__recvfrom_chk) X(__xpg_sigpause) X(sigblock) X(sigsetmask) X(setcontext) X(swapcontext)      \
  PROFRT_OPTIONAL_FUNCTIONS(X)

// Those that some C library lacks, or keeps in a part that may not be loaded. None may have more
// than five arguments.
#define PROFRT_OPTIONAL_FUNCTIONS(X)                                                              \
  X(dlclose) X(_Fork) X(forkpty) X(execveat)                                                      \
  X(close_range) X(closefrom) X(posix_spawn_file_actions_addclosefrom_np)                         \
  X(pthread_create) X(thrd_create) X(pthread_cancel) X(pthread_setname_np)                        \
  X(timer_create) X(mq_notify) X(getaddrinfo_a) X(lio_listio) X(aio_read) X(aio_write)            \
  X(aio_fsync) X(aio_suspend) X(pthread_sigmask) X(pthread_attr_setsigmask_np)                    \
  X(pthread_sigqueue) X(thrd_sleep) X(epoll_pwait2) X(sem_wait) X(sem_timedwait) X(sem_clockwait) \
  X(pthread_barrier_wait) X(pthread_cond_clockwait) X(cnd_wait) X(cnd_timedwait)                  \
  X(preadv2) X(pwritev2)
// clang-format on

namespace profrt::hooks {

struct NextFunctions {
#define PROFRT_DECLARE(name) decltype(&::name) name;  // NOLINT(bugprone-macro-parentheses)
  PROFRT_NEXT_FUNCTIONS(PROFRT_DECLARE)
#undef PROFRT_DECLARE
};

extern constinit NextFunctions next_functions;
extern constinit std::atomic<bool> has_next_functions;
void FindNextFunctions();

inline const NextFunctions& Next() {
  if (!has_next_functions.load(std::memory_order_acquire)) [[unlikely]]
    FindNextFunctions();
  return next_functions;
}

// What a libc call returns for 0 or an errno value.
inline int Outcome(int error) {
  if (error == 0) return 0;
  errno = error;
  return -1;
}

}  // namespace profrt::hooks

#endif  // PROFRT_HOOKS_NEXT_H_
