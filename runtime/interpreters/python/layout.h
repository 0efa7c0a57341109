// Where one version of CPython keeps what we read. Fields are offsets in bytes unless they say
// otherwise, and 0 where a version has no such thing. offsets.c says which member each stands for.
#ifndef PROFRT_RUNTIME_INTERPRETERS_PYTHON_LAYOUT_H_
#define PROFRT_RUNTIME_INTERPRETERS_PYTHON_LAYOUT_H_

#include <cstdint>

namespace profrt::interpreters::python {

struct Layout {
  char abi[8] = {};  // Such as "3.11", or "3.14t" for a free-threaded build.

  // PyThreadState.
  uint16_t thread_previous = 0;
  uint16_t thread_next = 0;
  uint16_t thread_id = 0;
  uint16_t thread_frame = 0;
  uint16_t thread_base_frame = 0;  // What thread_frame holds while there is none.
  // From 3.13, _PyRuntime starts with offsets for debuggers. These are where three of them lie.
  uint16_t published_thread_id = 0;
  uint16_t published_thread_frame = 0;
  uint16_t published_frame_owner = 0;
  // Before that, each call of the evaluator has a _PyCFrame on the native stack.
  uint16_t thread_call = 0;
  uint16_t call_frame = 0;
  uint16_t call_previous = 0;

  // _PyInterpreterFrame.
  uint16_t frame_previous = 0;
  uint16_t frame_code = 0;
  uint16_t frame_instruction = 0;
  uint16_t frame_owner = 0;
  // From 3.12, a call of the evaluator starts with a frame that has no code and lies on the native
  // stack. Its owner is at least this value. In 3.11 the call's first frame has a flag.
  uint16_t first_entry_owner = 0;
  uint16_t reference_tags = 0;  // Bits that may be set in the pointer to the code.
  uint16_t frame_is_entry = 0;
  // Without the global lock, each thread runs its own copy of a function's instructions.
  uint16_t frame_copy_index = 0;
  uint16_t code_copies = 0;
  uint16_t copies_size = 0;
  uint16_t copies_entries = 0;

  uint16_t object_type = 0;
  uint16_t object_size = 0;
  uint16_t type_basic_size = 0;
  uint16_t type_flags = 0;

  uint16_t code_first_line = 0;
  uint16_t code_file = 0;
  uint16_t code_name = 0;
  uint16_t code_line_table = 0;
  uint16_t code_first_traceable = 0;
  uint16_t code_instructions = 0;
  uint16_t bytes_hash = 0;
  uint16_t bytes_data = 0;

  uint16_t string_type_bit = 0;  // In a type's flags.
  uint16_t string_length = 0;
  uint16_t string_hash = 0;
  uint16_t string_state = 0;
  uint16_t string_kind_bit = 0;  // These three are in the state.
  uint16_t string_compact_bit = 0;
  uint16_t string_ascii_bit = 0;
  uint16_t string_ascii_data = 0;
  uint16_t string_compact_data = 0;
  uint16_t string_data_pointer = 0;
};

inline constexpr Layout kLayouts[] = {
#include "runtime/interpreters/python/layouts.inc"
};

}  // namespace profrt::interpreters::python

#endif  // PROFRT_RUNTIME_INTERPRETERS_PYTHON_LAYOUT_H_
