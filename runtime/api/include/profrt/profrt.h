/* Starting and stopping the profiler, labels, and the real ids of threads. C99; see docs/api.md.
 *
 * Every function returns 0 or an errno value, and on failure changes nothing. Any thread may call
 * them; a signal handler may call only those marked so. */
#ifndef PROFRT_PROFRT_H_
#define PROFRT_PROFRT_H_

#include <stddef.h>
#include <sys/types.h>

#define PROFRT_MAX_LABELS 16       /* On one thread. */
#define PROFRT_MAX_LABEL_KEY 63    /* Bytes, without the NUL. */
#define PROFRT_MAX_LABEL_VALUE 255 /* Bytes, without the NUL. */

#ifdef __cplusplus
extern "C" {
#endif

/* Profiles every thread of this process, and of the children that it makes from now on, into
 * `path`. A file that this process tree has used is added to; an earlier run's becomes PATH.old.
 * EALREADY while profiling. EINVAL for no path, or if a PROFRT_ variable has a bad value. */
int profrt_start(const char* path);

/* Stops profiling this process and its later children. Earlier ones go on. EINVAL if not
 * profiling. */
int profrt_stop(void);

/* Puts a label on this thread's samples, or with a null `value` removes it. Both strings are
 * copied. New threads and children inherit it. Makes no system call. EINVAL for a null or empty
 * key, or one of: process, thread, pid, tid, state. ENAMETOOLONG or ENOSPC past the limits above.
 */
int profrt_set_label(const char* key, const char* value);

/* Copies this thread's value for `key`, with its NUL. ENOENT if it has none; ERANGE if it does not
 * fit. */
int profrt_get_label(const char* key, char* value, size_t capacity);

/* Lists the real ids of this process's threads, and sets *count to how many there are. If that is
 * more than `capacity`, gives ERANGE with the first `capacity` stored. A null `tids` with no
 * capacity only counts. A signal handler may call it. */
int profrt_thread_ids(pid_t* tids, size_t capacity, size_t* count);

/* Sends a signal with tgkill. ESRCH if `tid` is not a thread of this process, such as an id from
 * before a fork. A signal handler may call it. */
int profrt_signal_thread(pid_t tid, int signo);

#ifdef __cplusplus
}
#endif

#endif /* PROFRT_PROFRT_H_ */
