// Finds where a greenlet's native stack starts.
//
// Greenlets take turns on their thread's one stack. A new one starts just below whichever started
// it, and that one goes on to overwrite what lies above. A native walk cannot tell, so it fails
// there or finds callers that are none.
//
// Signal safety: may be called in a handler, under the guard.
#ifndef PROFRT_RUNTIME_INTERPRETERS_PYTHON_GREENLETS_H_
#define PROFRT_RUNTIME_INTERPRETERS_PYTHON_GREENLETS_H_

#include <cstddef>
#include <cstdint>
#include <optional>

#include "runtime/interpreters/language.h"
#include "runtime/interpreters/python/runtime.h"

namespace profrt::interpreters::python {

// The index of its outermost native frame, given where its outermost call of the evaluator lies.
// Empty unless the thread is in a greenlet other than its first.
std::optional<size_t> FindGreenletStart(const Runtime& runtime, const SampledThread& thread,
                                        uintptr_t outermost_call);

}  // namespace profrt::interpreters::python

#endif  // PROFRT_RUNTIME_INTERPRETERS_PYTHON_GREENLETS_H_
