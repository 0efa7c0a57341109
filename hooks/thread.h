// The thread hooks, for a given libc's function.
//
// Signal safety: not for a handler or a fresh child.
#ifndef PROFRT_HOOKS_THREAD_H_
#define PROFRT_HOOKS_THREAD_H_

#include <pthread.h>
#include <threads.h>

#include "absl/functional/function_ref.h"
#include "runtime/libc/functions.h"

namespace profrt::hooks {

int CreatePosixThread(decltype(&pthread_create) create, pthread_t* handle,
                      const pthread_attr_t* attributes, void* (*entry)(void*), void* arg);
int CreateC11Thread(decltype(&thrd_create) create, thrd_t* handle, thrd_start_t entry, void* arg);
// Whether the caller is within one of those.
bool IsCreatingThread();

// The threads that `call` makes are not sampled.
int LeavingThreadsOut(absl::FunctionRef<int()> call);

// Has that libc install its handler on the reserved signal now, behind ours.
void PrepareCancellation(decltype(&pthread_cancel) cancel);
int CancelThread(decltype(&pthread_cancel) cancel, decltype(&backtrace) trace, pthread_t handle);

}  // namespace profrt::hooks

#endif  // PROFRT_HOOKS_THREAD_H_
