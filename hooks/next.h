// The functions that the hooks stand in front of: libc's, or those of another library that hooks
// them.
//
// Signal safety: Next() may be called in a handler or a fresh child once the library's constructor
// has run. That is why all are looked up together, and none lazily.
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

// NOLINTBEGIN(bugprone-reserved-identifier): glibc exports these but declares them only sometimes.
extern "C" {
int __libc_start_main(void*, int, char**, void*, void*, void*, void*);
void __longjmp_chk(jmp_buf, int);
int __poll_chk(pollfd*, nfds_t, int, size_t);
int __ppoll_chk(pollfd*, nfds_t, const timespec*, const sigset_t*, size_t);
ssize_t __read_chk(int, void*, size_t, size_t);
ssize_t __pread_chk(int, void*, size_t, off_t, size_t);
ssize_t __recv_chk(int, void*, size_t, size_t, int);
ssize_t __recvfrom_chk(int, void*, size_t, size_t, int, sockaddr*, socklen_t*);
int __xpg_sigpause(int);
}
// NOLINTEND(bugprone-reserved-identifier)

// Another of glibc's names for a hook in the same file.
#define PROFRT_ALIAS(name, hook) \
  asm(".globl " #name "\n.type " #name ", @function\n.set " #name ", " #hook)

// Obsolete calls are hooked too.
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"

// clang-format off
#define PROFRT_NEXT_FUNCTIONS(X)                                                                  \
  X(__libc_start_main) X(_exit) X(dlclose) X(dl_iterate_phdr) X(syscall) X(prctl)                 \
  X(fork) X(_Fork) X(vfork) X(clone) X(daemon) X(forkpty) X(wait4) X(waitid) X(system) X(pclose)  \
  X(execve) X(execveat) X(execv) X(execvp) X(execvpe) X(fexecve) X(posix_spawn) X(posix_spawnp)   \
  X(popen) X(setuid) X(seteuid) X(setreuid) X(setresuid) X(chroot) X(setns)                       \
  X(close_range) X(closefrom) X(posix_spawn_file_actions_addclosefrom_np)                         \
  X(pthread_create) X(thrd_create) X(pthread_cancel) X(pthread_setname_np)                        \
  X(timer_create) X(mq_notify) X(getaddrinfo_a) X(lio_listio) X(aio_read) X(aio_write)            \
  X(aio_fsync)                                                                                    \
  X(sigaction) X(sigprocmask) X(pthread_sigmask) X(sighold) X(sigblock) X(sigsetmask)             \
  X(pthread_attr_setsigmask_np) X(setcontext) X(swapcontext) X(signalfd) X(sigwait)               \
  X(siglongjmp) X(__longjmp_chk)                                                                  \
  X(nanosleep) X(clock_nanosleep) X(sleep) X(usleep) X(thrd_sleep) X(pause)                       \
  X(poll) X(__poll_chk) X(ppoll) X(__ppoll_chk) X(select) X(pselect)                              \
  X(epoll_wait) X(epoll_pwait) X(epoll_pwait2)                                                    \
  X(sigsuspend) X(__xpg_sigpause) X(sigtimedwait) X(sem_timedwait) X(sem_clockwait)               \
  X(semop) X(semtimedop) X(msgrcv) X(msgsnd) X(aio_suspend)                                       \
  X(read) X(__read_chk) X(readv) X(recv) X(__recv_chk) X(recvfrom) X(__recvfrom_chk) X(recvmsg)   \
  X(recvmmsg) X(accept) X(accept4) X(connect)                                                     \
  X(write) X(writev) X(send) X(sendto) X(sendmsg) X(sendmmsg) X(sendfile) X(getrandom) X(tcdrain) \
  X(pread) X(__pread_chk) X(preadv) X(preadv2) X(pwrite) X(pwritev) X(pwritev2)                   \
  X(close) X(fclose) X(ioctl) X(splice) X(copy_file_range) X(fallocate) X(posix_fallocate)        \
  X(sched_yield) X(sem_wait) X(pthread_cond_wait) X(pthread_cond_timedwait)                       \
  X(pthread_barrier_wait) X(cnd_wait) X(cnd_timedwait) X(clock_gettime) X(clock) X(getrusage)     \
  X(pthread_cond_clockwait) X(mlockall) X(setrlimit) X(prlimit) X(sigqueue) X(pthread_sigqueue)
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
