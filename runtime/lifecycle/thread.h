// How threads enter and leave the registry.
//
// Unless marked, not for a handler or a fresh child.
#ifndef PROFRT_RUNTIME_LIFECYCLE_THREAD_H_
#define PROFRT_RUNTIME_LIFECYCLE_THREAD_H_

#include <pthread.h>
#include <ucontext.h>

#include <cstdint>

#include "absl/functional/function_ref.h"
#include "runtime/threads/thread.h"

namespace profrt {

// Called once, before the rest.
void PrepareThreadLife();

// Each libc numbers its own thread keys, but their values share one place in a thread. This takes
// our key's number in a libc that has given out none, so that a plugin does not mistake our value
// for its own. Returns whether that libc's threads may be entered.
bool ReserveExitKey(decltype(&pthread_key_create) create, decltype(&pthread_key_delete) remove);

// For work that comes before the set-up and needs much stack. It borrows the signal stack that the
// next record will have, and makes only system calls that the dynamic loader makes too.
void RunOnNextThreadsStack(absl::FunctionRef<void()> work);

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

// The functions from here on may be called in a handler.

// Enters from outside the threads that glibc made and that will not enter by themselves. It may
// miss some while another thread is entering.
enum class Unstarted { kSkip, kAdopt };
void AdoptUnseenThreads(Unstarted unstarted);
// Completes that on the thread itself, in the handler of its first sample. Null if the slot is
// another's.
Thread* BindAdoptedThread(uint32_t slot, const ucontext_t& context);
// An adopted thread that was never sampled had no way to leave.
void ForgetEndedThreads();

// Whether it is one of the last threads to leave the registry.
bool HasDeparted(pid_t tid);
// How many threads have left the registry and are yet to end, and how many have ever left.
int CountDepartingThreads();
uint32_t DepartureCount();

}  // namespace profrt

#endif  // PROFRT_RUNTIME_LIFECYCLE_THREAD_H_
