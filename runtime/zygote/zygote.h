// Managed threads, and children in which they come back. profrt/zygote.h documents the behaviour.
// Each function returns 0 or an errno value.
//
// Not for a handler. In a child, Spawn() allocates and waits.
#ifndef PROFRT_RUNTIME_ZYGOTE_ZYGOTE_H_
#define PROFRT_RUNTIME_ZYGOTE_ZYGOTE_H_

#include <sys/types.h>

namespace profrt::zygote {

int StartThread(void (*run)(void* arg), void* arg);
void Checkpoint();
int Freeze(int timeout_ms);
int Thaw();
int Spawn(pid_t* pid);

}  // namespace profrt::zygote

#endif  // PROFRT_RUNTIME_ZYGOTE_ZYGOTE_H_
