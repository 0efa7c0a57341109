// Walks the control frames of one Fiber, and spells them as Ruby 3.4's backtraces do:
// "Account#settle", "Account.open", "block in Account#settle".
//
// Signal safety: everything here may be called in a handler, under the guard.
#ifndef PROFRT_RUNTIME_INTERPRETERS_RUBY_FRAMES_H_
#define PROFRT_RUNTIME_INTERPRETERS_RUBY_FRAMES_H_

#include <cstddef>
#include <cstdint>

#include "runtime/interpreters/ruby/heap.h"
#include "runtime/interpreters/ruby/names.h"
#include "runtime/interpreters/source_stack.h"

namespace profrt::interpreters::ruby {

// Ruby's rb_iseq_line_no(), which only indexes two tables.
using LineFinder = unsigned(uintptr_t code, size_t position);

// Where an execution context's frames lie, leaf first. Empty if it has none, or is none.
AddressRange FindFrames(const Layout& layout, uintptr_t context);

// The body of the code that a frame runs, or 0 if it has none.
uintptr_t FindBody(const Heap& heap, uintptr_t frame);

void AddFrames(const Heap& heap, const Names& names, LineFinder* find_line, AddressRange frames,
               SourceStack& stack);

}  // namespace profrt::interpreters::ruby

#endif  // PROFRT_RUNTIME_INTERPRETERS_RUBY_FRAMES_H_
