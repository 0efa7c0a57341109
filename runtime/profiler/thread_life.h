// How threads enter and leave the registry.
//
// Unless marked, not for a handler or a fresh child.
#ifndef PROFRT_RUNTIME_PROFILER_THREAD_LIFE_H_
#define PROFRT_RUNTIME_PROFILER_THREAD_LIFE_H_

#include <pthread.h>

#include <cstdint>

#include "runtime/profiler/process.h"

namespace profrt {

// Called once, before the rest.
void PrepareThreadLife();

// In the creating thread: a record for the new one, with what it inherits. Null if there is no
// memory.
Thread* PrepareNewThread(const pthread_attr_t* attributes);
// If the thread could not be created.
void AbandonNewThread(Thread& thread);
// First thing in the new thread. It leaves again by itself, after its other exit handlers.
void EnterNewThread(Thread& thread);

// For a thread that was not created through our hooks. Null if there is no memory.
Thread* EnterCurrentThread();

// For a thread that is about to end without glibc's knowledge.
void LeaveCurrentThread();

// For a library loaded late: enters the process's other threads from outside.
void AdoptRunningThreads();
// Completes that on the thread itself. Null if the slot is another's. May be called in a handler.
Thread* BindAdoptedThread(uint32_t slot);

// Call after a thread is renamed. `name` is null unless it is the calling one. May be called in a
// handler.
void NoteRename(const char* name);

}  // namespace profrt

#endif  // PROFRT_RUNTIME_PROFILER_THREAD_LIFE_H_
