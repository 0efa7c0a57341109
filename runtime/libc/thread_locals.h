// Finds a thread's copy of a module's thread-local variables, with none of the locking and
// allocating of __tls_get_addr.
//
// Signal safety: may be called in a handler, under the guard, since the thread may be replacing its
// table of blocks.
#ifndef PROFRT_RUNTIME_LIBC_THREAD_LOCALS_H_
#define PROFRT_RUNTIME_LIBC_THREAD_LOCALS_H_

#include <link.h>
#include <pthread.h>

#include <cstdint>

namespace profrt::libc {

// 0 if the thread has none yet.
uintptr_t FindThreadLocals(const link_map& module, pthread_t thread);

}  // namespace profrt::libc

#endif  // PROFRT_RUNTIME_LIBC_THREAD_LOCALS_H_
