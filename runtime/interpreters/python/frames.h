// Walks the frames of one PyThreadState.
//
// A signal can come between any two stores of the evaluator, whose order is the compiler's choice.
// The newest frame may then be linked before it is filled in, or after its memory has gone.
//
// Signal safety: may be called in a handler, under the guard.
#ifndef PROFRT_RUNTIME_INTERPRETERS_PYTHON_FRAMES_H_
#define PROFRT_RUNTIME_INTERPRETERS_PYTHON_FRAMES_H_

#include <cstdint>

#include "runtime/interpreters/python/runtime.h"
#include "runtime/interpreters/source_stack.h"

namespace profrt::interpreters::python {

// Whether the evaluator has been called for `state`, and has not returned.
bool IsExecuting(const Layout& layout, uintptr_t state);

// Where the latest such call lies on the native stack, or 0.
uintptr_t InnermostCall(const Layout& layout, uintptr_t state);

void AddFrames(const Runtime& runtime, uintptr_t state, SourceStack& stack);

}  // namespace profrt::interpreters::python

#endif  // PROFRT_RUNTIME_INTERPRETERS_PYTHON_FRAMES_H_
