// Finds the PyThreadStates that a thread is executing, whether or not it holds the global lock.
//
// The interpreter's lists are searched, without its lock. PyGILState_GetThisThreadState() would not
// do: it knows of one subinterpreter and only of the calling thread, and from 3.15 it may allocate.
//
// Signal safety: may be called in a handler, under the guard.
#ifndef PROFRT_RUNTIME_INTERPRETERS_PYTHON_THREAD_STATES_H_
#define PROFRT_RUNTIME_INTERPRETERS_PYTHON_THREAD_STATES_H_

#include <cstdint>
#include <span>

#include "runtime/interpreters/language.h"
#include "runtime/interpreters/python/runtime.h"

namespace profrt::interpreters::python {

// Returns the part of `states` that it has filled, innermost first. There are several where one
// interpreter has called into another.
std::span<uintptr_t> FindThreadStates(const Runtime& runtime, const SampledThread& thread,
                                      std::span<uintptr_t> states);

}  // namespace profrt::interpreters::python

#endif  // PROFRT_RUNTIME_INTERPRETERS_PYTHON_THREAD_STATES_H_
