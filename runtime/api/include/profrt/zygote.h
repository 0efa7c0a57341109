/* Threads that come back in every child, and constructors that run after a fork. C99; see
 * docs/zygote.md. All of it works with profiling off.
 *
 * Functions return 0 or an errno value, and on failure change nothing. None is for a signal
 * handler. */
#ifndef PROFRT_ZYGOTE_H_
#define PROFRT_ZYGOTE_H_

#include <sys/types.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef void (*profrt_callback)(void* arg); /* NOLINT(modernize-use-using) */

/* Constructors run in the child after fork() and profrt_zygote_spawn(), in the order below and
 * within each kind in the order of registration. They stay registered, in the child too.
 * Registering the same callback and argument again does nothing. The first two kinds must not wait
 * on a managed thread or for its locks. EINVAL for a null callback; ENOSPC past about 1,000 in one
 * list. */

/* Runs before any thread comes back. */
int profrt_add_process_constructor(profrt_callback callback, void* arg);
/* Runs on the calling thread, if it is the one that forks or a managed one, while the others are
 * held. */
int profrt_add_thread_constructor(profrt_callback callback, void* arg);
/* Runs once all threads are running. */
int profrt_add_final_constructor(profrt_callback callback, void* arg);

/* Starts a managed thread, which is detached. Each spawned child calls `run(arg)` anew, on a thread
 * with the same name, labels and signal mask, so keep its state behind `arg`. It is managed until
 * `run` returns. EBUSY while frozen. */
int profrt_zygote_thread(profrt_callback run, void* arg);

/* A managed thread calls this often, holding no lock. It returns at once unless a freeze is under
 * way. */
void profrt_zygote_checkpoint(void);

/* Returns once every managed thread is held at a checkpoint. A negative timeout is no limit.
 * ETIMEDOUT, with all threads released. EDEADLK from a managed thread. EALREADY if frozen, or
 * while another thread freezes. */
int profrt_zygote_freeze(int timeout_ms);

/* Lets the held threads go on. EINVAL if not frozen. */
int profrt_zygote_thaw(void);

/* Forks a child from the frozen state. *pid is 0 in the child, which is not frozen. The parent
 * stays frozen, and returns once the child has created its threads. If it could not, the child has
 * ended and been reaped, and the parent gets the errno value of pthread_create. EINVAL if not
 * frozen. */
int profrt_zygote_spawn(pid_t* pid);

#ifdef __cplusplus
}
#endif

#endif /* PROFRT_ZYGOTE_H_ */
