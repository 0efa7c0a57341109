// Walks the chain of frames that PHP's executor keeps. It leads through generators, and from a
// Fiber to the code that resumed it.
//
// Signal safety: may be called in a handler, under the guard.
#ifndef PROFRT_RUNTIME_INTERPRETERS_PHP_FRAMES_H_
#define PROFRT_RUNTIME_INTERPRETERS_PHP_FRAMES_H_

#include <cstdint>

#include "runtime/interpreters/php/layout.h"
#include "runtime/interpreters/source_stack.h"

namespace profrt::interpreters::php {

// `globals` are the thread's executor globals. `op_register` is the register in which the evaluator
// keeps its instruction pointer, whatever that now holds.
void AddFrames(const Layout& layout, uintptr_t globals, uintptr_t op_register, SourceStack& stack);

}  // namespace profrt::interpreters::php

#endif  // PROFRT_RUNTIME_INTERPRETERS_PHP_FRAMES_H_
