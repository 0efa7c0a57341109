// Reads a code object's co_linetable, whose format has been the same since 3.11.
//
// Signal safety: may be called in a handler.
#ifndef PROFRT_RUNTIME_INTERPRETERS_PYTHON_LINE_TABLE_H_
#define PROFRT_RUNTIME_INTERPRETERS_PYTHON_LINE_TABLE_H_

#include <cstdint>
#include <span>

namespace profrt::interpreters::python {

// The line of the instruction with this index, which counts units of two bytes. One that the
// compiler made up has the line of what precedes it. 0 if the table does not reach that far.
uint32_t FindLine(std::span<const uint8_t> table, uint32_t first_line, uint32_t index);

}  // namespace profrt::interpreters::python

#endif  // PROFRT_RUNTIME_INTERPRETERS_PYTHON_LINE_TABLE_H_
