// One loaded CPython: which version it is, and where its structures start.
//
// Signal safety: may be called in a handler, under the guard.
#ifndef PROFRT_RUNTIME_INTERPRETERS_PYTHON_RUNTIME_H_
#define PROFRT_RUNTIME_INTERPRETERS_PYTHON_RUNTIME_H_

#include <cstdint>
#include <optional>

#include "runtime/interpreters/language.h"
#include "runtime/interpreters/python/layout.h"

namespace profrt::interpreters::python {

struct Runtime {
  Layout layout;
  uintptr_t code_type = 0;
  uintptr_t string_type = 0;
  AddressRange evaluator;
  // Each of these only loads a field, whose offset changes between patch releases.
  uintptr_t (*first_interpreter)() = nullptr;
  uintptr_t (*next_interpreter)(uintptr_t interpreter) = nullptr;
  uintptr_t (*first_thread)(uintptr_t interpreter) = nullptr;
};

// Names the version. Empty unless its layout is known for certain.
std::optional<Runtime> Recognize(const InterpreterModule& module, VersionText& version);

}  // namespace profrt::interpreters::python

#endif  // PROFRT_RUNTIME_INTERPRETERS_PYTHON_RUNTIME_H_
