// Lets the cases be built for musl and for an old glibc. A function that the C library lacks makes
// its system call, or else skips the case.
#ifndef PROFRT_TESTING_HOSTS_LACKING_H_
#define PROFRT_TESTING_HOSTS_LACKING_H_

#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <sys/auxv.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#include <csignal>

#ifdef __GLIBC__
#include <execinfo.h>
#endif

namespace profrt::hosts {

// Ends the case as one that cannot run here.
[[noreturn]] void Skip(const char* why);

#define LACKING(name) \
  inline int name(const auto&...) { Skip("libc has no " #name); }

#ifdef __GLIBC__
inline constexpr bool kIsGlibc = true;
#else
inline constexpr bool kIsGlibc = false;
#endif

#if !defined(__GLIBC__) || __GLIBC_MINOR__ < 35
inline int close_range(unsigned first, unsigned last, int flags) {
  constexpr int kNumber = 436;
  return static_cast<int>(syscall(kNumber, first, last, flags));
}
inline void closefrom(int fd) {
  while (fd < 1024) close(fd++);
}
inline int execveat(int directory, const char* path, char* const* argv, char* const* envp,
                    int flags) {
  return static_cast<int>(syscall(SYS_execveat, directory, path, argv, envp, flags));
}
LACKING(epoll_pwait2)
LACKING(pthread_attr_setsigmask_np)
LACKING(sem_clockwait)
#endif

#if defined(__GLIBC__) && __GLIBC_MINOR__ < 34
inline pid_t gettid() { return static_cast<pid_t>(syscall(SYS_gettid)); }
LACKING(_Fork)
#endif

#ifndef AT_MINSIGSTKSZ
#define AT_MINSIGSTKSZ 51
#endif
#ifndef MADV_POPULATE_READ
#define MADV_POPULATE_READ 22
#endif

#ifdef __GLIBC__
#define sigev_notify_thread_id _sigev_un._tid
#else
#define W_EXITCODE(status, signo) ((status) << 8 | (signo))
// musl declares these and has none, or has them only in later versions.
#define getcontext(...) NoFibers(__VA_ARGS__)
#define makecontext(...) NoFibers(__VA_ARGS__)
#define swapcontext(...) NoFibers(__VA_ARGS__)
#define preadv2(...) NoTransferFlags(__VA_ARGS__)
#define pwritev2(...) NoTransferFlags(__VA_ARGS__)
inline int NoFibers(const auto&...) { Skip("libc has no makecontext"); }
inline int NoTransferFlags(const auto&...) { Skip("libc may have no preadv2"); }
inline sighandler_t sysv_signal(int, sighandler_t) { Skip("libc has no sysv_signal"); }
inline constexpr auto ssignal = signal;
LACKING(backtrace)
LACKING(sigblock)
LACKING(sigsetmask)
LACKING(__poll_chk)
LACKING(__ppoll_chk)
LACKING(__read_chk)
LACKING(__recv_chk)
LACKING(__recvfrom_chk)
#endif

#undef LACKING

}  // namespace profrt::hosts

#endif  // PROFRT_TESTING_HOSTS_LACKING_H_
