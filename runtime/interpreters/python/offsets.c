/* Prints the row of layouts.inc for the CPython whose headers it is built with. See layout.h. */
#define Py_BUILD_CORE 1
#include <Python.h>
#include <internal/pycore_frame.h>
#include <internal/pycore_runtime.h>
#if PY_VERSION_HEX >= 0x030e0000
#include <internal/pycore_interpframe.h>
#endif

#include "runtime/interpreters/offsets_row.h"

#if defined(Py_DEBUG) || defined(Py_TRACE_REFS)
#error "profrt does not read debug builds"
#endif

/* The lowest bit of a bit field of a string's state. */
#define ROW_STRING_BIT(name, member)             \
  do {                                           \
    PyASCIIObject string = {0};                  \
    unsigned state;                              \
    string.state.member = 1;                     \
    memcpy(&state, &string.state, sizeof state); \
    ROW_VALUE(name, __builtin_ctz(state));       \
  } while (0)

static void PrintThread(void) {
  ROW_OFFSET(thread_previous, PyThreadState, prev);
  ROW_OFFSET(thread_next, PyThreadState, next);
  ROW_OFFSET(thread_id, PyThreadState, thread_id);
#if PY_VERSION_HEX >= 0x030d0000
  ROW_OFFSET(thread_frame, PyThreadState, current_frame);
#if PY_VERSION_HEX >= 0x030f0000
  ROW_OFFSET(thread_base_frame, PyThreadState, base_frame);
#endif
  ROW_OFFSET(published_thread_id, _PyRuntimeState, debug_offsets.thread_state.thread_id);
  ROW_OFFSET(published_thread_frame, _PyRuntimeState, debug_offsets.thread_state.current_frame);
  ROW_OFFSET(published_frame_owner, _PyRuntimeState, debug_offsets.interpreter_frame.owner);
#else
  ROW_OFFSET(thread_call, PyThreadState, cframe);
  ROW_OFFSET(call_frame, _PyCFrame, current_frame);
  ROW_OFFSET(call_previous, _PyCFrame, previous);
#endif
}

static void PrintFrame(void) {
  ROW_OFFSET(frame_previous, _PyInterpreterFrame, previous);
#if PY_VERSION_HEX >= 0x030d0000
  ROW_OFFSET(frame_code, _PyInterpreterFrame, f_executable);
  ROW_OFFSET(frame_instruction, _PyInterpreterFrame, instr_ptr);
#else
  ROW_OFFSET(frame_code, _PyInterpreterFrame, f_code);
  ROW_OFFSET(frame_instruction, _PyInterpreterFrame, prev_instr);
#endif
  ROW_OFFSET(frame_owner, _PyInterpreterFrame, owner);
#if PY_VERSION_HEX >= 0x030e0000
  ROW_VALUE(first_entry_owner, FRAME_OWNED_BY_INTERPRETER);
  ROW_VALUE(reference_tags, Py_TAG_BITS);
#elif PY_VERSION_HEX >= 0x030c0000
  ROW_VALUE(first_entry_owner, FRAME_OWNED_BY_CSTACK);
#else
  ROW_OFFSET(frame_is_entry, _PyInterpreterFrame, is_entry);
#endif
#if PY_VERSION_HEX >= 0x030e0000 && defined(Py_GIL_DISABLED)
  ROW_OFFSET(frame_copy_index, _PyInterpreterFrame, tlbc_index);
  ROW_OFFSET(code_copies, PyCodeObject, co_tlbc);
  ROW_OFFSET(copies_size, _PyCodeArray, size);
  ROW_OFFSET(copies_entries, _PyCodeArray, entries);
#endif
}

static void PrintObjects(void) {
  ROW_OFFSET(object_type, PyObject, ob_type);
  ROW_OFFSET(object_size, PyVarObject, ob_size);
  ROW_OFFSET(type_basic_size, PyTypeObject, tp_basicsize);
  ROW_OFFSET(type_flags, PyTypeObject, tp_flags);
  ROW_OFFSET(code_first_line, PyCodeObject, co_firstlineno);
  ROW_OFFSET(code_file, PyCodeObject, co_filename);
  ROW_OFFSET(code_name, PyCodeObject, co_qualname);
  ROW_OFFSET(code_line_table, PyCodeObject, co_linetable);
  ROW_OFFSET(code_first_traceable, PyCodeObject, _co_firsttraceable);
  ROW_OFFSET(code_instructions, PyCodeObject, co_code_adaptive);
  ROW_OFFSET(bytes_hash, PyBytesObject, ob_shash);
  ROW_OFFSET(bytes_data, PyBytesObject, ob_sval);
  ROW_VALUE(string_type_bit, __builtin_ctzl(Py_TPFLAGS_UNICODE_SUBCLASS));
  ROW_OFFSET(string_length, PyASCIIObject, length);
  ROW_OFFSET(string_hash, PyASCIIObject, hash);
  ROW_OFFSET(string_state, PyASCIIObject, state);
  ROW_STRING_BIT(string_kind_bit, kind);
  ROW_STRING_BIT(string_compact_bit, compact);
  ROW_STRING_BIT(string_ascii_bit, ascii);
  ROW_VALUE(string_ascii_data, sizeof(PyASCIIObject));
  ROW_VALUE(string_compact_data, sizeof(PyCompactUnicodeObject));
  ROW_OFFSET(string_data_pointer, PyUnicodeObject, data);
}

int main(void) {
#ifdef Py_GIL_DISABLED
  ROW_BEGIN(PY_MAJOR_VERSION, PY_MINOR_VERSION, "t");
#else
  ROW_BEGIN(PY_MAJOR_VERSION, PY_MINOR_VERSION, "");
#endif
  PrintThread();
  PrintFrame();
  PrintObjects();
  ROW_END();
  return 0;
}
