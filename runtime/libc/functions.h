// Declares the functions that we hook and that a C library's headers lack, or have only sometimes.
#ifndef PROFRT_RUNTIME_LIBC_FUNCTIONS_H_
#define PROFRT_RUNTIME_LIBC_FUNCTIONS_H_

#include <poll.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/types.h>

#include <csetjmp>
#include <csignal>

// NOLINTBEGIN(bugprone-reserved-identifier, readability-redundant-declaration)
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
// NOLINTEND(bugprone-reserved-identifier, readability-redundant-declaration)

#ifdef __GLIBC__
#include "runtime/libc/glibc/functions.h"
#else
#include "runtime/libc/musl/functions.h"
#endif

#endif  // PROFRT_RUNTIME_LIBC_FUNCTIONS_H_
