// Reads CPython's stacks.
#ifndef PROFRT_RUNTIME_INTERPRETERS_PYTHON_READER_H_
#define PROFRT_RUNTIME_INTERPRETERS_PYTHON_READER_H_

#include "runtime/interpreters/language.h"

namespace profrt::interpreters {

extern const LanguageReader kPythonReader;

}  // namespace profrt::interpreters

#endif  // PROFRT_RUNTIME_INTERPRETERS_PYTHON_READER_H_
